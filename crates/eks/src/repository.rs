//! `awsx.ecr.Repository`: a repository, and the rules by which its images expire.

use plumb_core::Problem;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::kit::{
    Halt, Props,
    Shape::{self, *},
    Site, TAGS, TEXTS, Val, as_json, maybe,
};

const PASSED: &[(&str, Shape)] = &[
    ("encryptionConfigurations", List(&Record(&[("encryptionType", Text), ("kmsKey", Text)]))),
    ("forceDelete", Flag),
    ("imageScanningConfiguration", Record(&[("scanOnPush!", Flag)])),
    ("imageTagMutability", Text),
    (
        "imageTagMutabilityExclusionFilters",
        List(&Record(&[("filter!", Text), ("filterType!", Text)])),
    ),
    ("name", Text),
    ("region", Text),
    ("tags", TAGS),
];

const RULE: Shape = Record(&[
    ("tagStatus!", OneOf(&["any", "tagged", "untagged"])),
    ("tagPrefixList", TEXTS),
    ("description", Text),
    ("maximumNumberOfImages", Count),
    ("maximumAgeLimit", Count),
]);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    tag_status: String,
    tag_prefix_list: Option<Vec<String>>,
    description: Option<String>,
    maximum_number_of_images: Option<u32>,
    maximum_age_limit: Option<u32>,
}

pub(crate) async fn build(site: &Site<'_>) -> Result<Props, Halt> {
    let mut inputs = site.inputs();
    let passed = inputs.pass(PASSED);
    let (skip, rules) =
        inputs.nested("lifecyclePolicy", |it| (it.switch("skip"), it.take("rules", List(&RULE))));
    inputs.finish()?;
    let one_untagged = props! {
        "description": "remove untagged images",
        "tagStatus": "untagged",
        "maximumNumberOfImages": 1,
    };
    let text = (skip != Some(true)).then(|| rules.or(list![one_untagged]).derive(policy));
    let text = text.transpose()?;

    let (name, region) = (site.name().to_lowercase(), passed.get("region"));
    let repository = site.child_named("aws:ecr/repository:Repository", &name);
    let repository = repository.register(passed).await?;
    let expiry = text.map(|text: Val| {
        let child = site.child_named("aws:ecr/lifecyclePolicy:LifecyclePolicy", &name);
        let text = child.kept("policy", text, as_json);
        child.register(props! {
            "repository": repository.out("name"), "policy": text, "region": region,
        })
    });
    let expiry = maybe(expiry).await?;
    Ok(props! {
        "url": repository.out("repositoryUrl"),
        "repository": &repository,
        "lifecyclePolicy": expiry.as_ref(),
    })
}

/// ECR's document for the rules. It wants the one for any image last.
fn policy(rules: Vec<Rule>) -> Result<String, Problem> {
    let mut rules: Vec<_> = rules.iter().enumerate().collect();
    rules.sort_by_key(|(_, rule)| rule.tag_status == "any");
    if rules.iter().filter(|(_, rule)| rule.tag_status == "any").count() > 1 {
        return Err(Problem::new("only one of `lifecyclePolicy.rules` can be for `any` image"));
    }
    let written = rules.into_iter().zip(1..).map(|((at, rule), priority)| {
        let lacks = |what| Problem::new(format!("`lifecyclePolicy.rules[{at}]` needs {what}"));
        let mut selection = match (rule.maximum_number_of_images, rule.maximum_age_limit) {
            (Some(count), _) => json!({"countType": "imageCountMoreThan", "countNumber": count}),
            (None, Some(days)) => {
                json!({"countType": "sinceImagePushed", "countNumber": days, "countUnit": "days"})
            }
            (None, None) => return Err(lacks("`maximumNumberOfImages` or `maximumAgeLimit`")),
        };
        selection["tagStatus"] = json!(rule.tag_status);
        if rule.tag_status == "tagged" {
            let prefixes = rule.tag_prefix_list.as_ref().filter(|it| !it.is_empty());
            selection["tagPrefixList"] = json!(prefixes.ok_or_else(|| lacks("a `tagPrefixList`"))?);
        }
        let mut written =
            json!({"rulePriority": priority, "selection": selection, "action": {"type": "expire"}});
        if let Some(description) = &rule.description {
            written["description"] = json!(description);
        }
        Ok(written)
    });
    Ok(json!({"rules": written.collect::<Result<Json, _>>()?}).to_string())
}
