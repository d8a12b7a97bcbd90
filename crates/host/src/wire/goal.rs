//! From requests to goals and invocations.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use plumb_core::{
    Problem, Urn,
    monitor::{Alias, AliasParent, AliasSpec, Goal, Invocation, Sort, Timeouts},
    package::Package,
};

use super::{
    duration,
    proto::{
        self, RegisterResourceRequest as Request, alias::spec::Parent,
        register_resource_request::CustomTimeouts,
    },
    value,
};

/// Translates a registration. Whatever is wrong with it becomes the goal's refusal, so that it is
/// reported at its resource; only a request with no valid type, and so no URN, is an error.
pub(crate) fn goal(mut request: Request) -> Result<Goal, Problem> {
    let name = std::mem::take(&mut request.name);
    let sort = if request.custom { Sort::Custom } else { Sort::Component };
    let mut goal = Goal::new(request.r#type.parse()?, name, sort);
    let unsupported = unsupported(&request);
    let invalid = fill(&mut goal, request).err();
    goal.refusal = unsupported.or(invalid);
    Ok(goal)
}

/// Fills in what names the resource first, so that a refused goal still has its right URN.
fn fill(goal: &mut Goal, request: Request) -> Result<(), Problem> {
    goal.parent = parse_given(&request.parent)?;
    let whole_urns = request.alias_ur_ns.iter().map(|urn| urn.parse().map(Alias::Urn));
    let aliases = request.aliases.into_iter().filter_map(|it| it.alias).map(alias);
    goal.options.aliases = whole_urns.chain(aliases).collect::<Result<_, _>>()?;

    let of_inputs = request.property_dependencies.values().flat_map(|property| &property.urns);
    let dependencies: BTreeSet<_> = request.dependencies.iter().chain(of_inputs).collect();
    goal.dependencies = dependencies
        .into_iter()
        .filter_map(|urn| parse_given(urn).transpose())
        .collect::<Result<_, _>>()?;

    goal.provider = provider(&request.provider)?;
    for (package, reference) in request.providers {
        goal.providers.extend(provider(&reference)?.map(|urn| (package, urn)));
    }
    goal.package.version = given(request.version);
    goal.options.secret_outputs = request.additional_secret_outputs;
    goal.options.timeouts = timeouts(&request.custom_timeouts.unwrap_or_default())?;
    goal.inputs = value::decode(request.object)?;
    Ok(())
}

/// Names what the request asks for and a [`Goal`] cannot carry. SDKs send many options in an empty
/// form that asks for nothing.
fn unsupported(request: &Request) -> Option<Problem> {
    if request.remote {
        return Some(Problem::unsupported(format_args!("the component `{}`", request.r#type)));
    }
    if !request.package_ref.is_empty() {
        return Some(Problem::unsupported("a resource of a parameterized package"));
    }
    let options = [
        ("customTimeouts.read", request.custom_timeouts.iter().any(|it| !it.read.is_empty())),
        // An explicit `false` asks for something too: it overrides the provider's choice.
        (
            "deleteBeforeReplace",
            request.delete_before_replace || request.delete_before_replace_defined,
        ),
        ("deletedWith", !request.deleted_with.is_empty()),
        ("envVarMappings", !request.env_var_mappings.is_empty()),
        ("hideDiffs", !request.hide_diffs.is_empty()),
        ("hooks", request.hooks.iter().any(|hooks| *hooks != Default::default())),
        ("ignoreChanges", !request.ignore_changes.is_empty()),
        ("import", !request.import_id.is_empty()),
        ("protect", request.protect()),
        ("replaceOnChanges", !request.replace_on_changes.is_empty()),
        ("replaceWith", !request.replace_with.is_empty()),
        (
            "replacementTrigger",
            request
                .replacement_trigger
                .iter()
                .any(|it| value::decode_one("", it) != Ok(plumb_core::Value::Null)),
        ),
        ("retainOnDelete", request.retain_on_delete()),
        ("stateMigrations", !request.state_migrations.is_empty()),
        ("transforms", !request.transforms.is_empty()),
    ];
    let mut set = options.into_iter().filter(|(_, set)| *set).map(|(name, _)| name);
    let problem = Problem::unsupported(format_args!("the resource option `{}`", set.next()?));
    Some(set.fold(problem, |problem, name| problem.detail(format!("Nor is `{name}`."))))
}

/// Translates a call of a provider's function.
pub(crate) fn invocation(request: proto::ResourceInvokeRequest) -> Result<Invocation, Problem> {
    if !request.package_ref.is_empty() {
        return Err(Problem::unsupported("a function of a parameterized package"));
    }
    Ok(Invocation {
        token: request.tok.parse()?,
        args: value::decode(request.args)?,
        provider: provider(&request.provider)?,
        package: Package { version: given(request.version), ..Package::default() },
        method: None,
    })
}

fn alias(alias: proto::alias::Alias) -> Result<Alias, Problem> {
    let spec = match alias {
        proto::alias::Alias::Urn(urn) => return urn.parse().map(Alias::Urn),
        proto::alias::Alias::Spec(spec) => spec,
    };
    let parent = match spec.parent {
        Some(Parent::NoParent(true)) => AliasParent::None,
        Some(Parent::ParentUrn(urn)) if !urn.is_empty() => AliasParent::Other(urn.parse()?),
        _ => AliasParent::Same,
    };
    Ok(Alias::Spec(AliasSpec {
        name: given(spec.name),
        token: parse_given(&spec.r#type)?,
        stack: given(spec.stack),
        project: given(spec.project),
        parent,
    }))
}

/// The URN in a provider reference, which reads `<urn>::<id>`.
fn provider(reference: &str) -> Result<Option<Urn>, Problem> {
    parse_given(reference.rsplit_once("::").map_or(reference, |(urn, _id)| urn))
}

fn timeouts(timeouts: &CustomTimeouts) -> Result<Timeouts, Problem> {
    let read = |step: &str, text: &str| match duration::parse(text) {
        // As in Pulumi, zero leaves the limit to the provider.
        Some(limit) => Ok(Some(limit).filter(|limit| *limit != Duration::ZERO)),
        None if text.is_empty() => Ok(None),
        None => Err(Problem::new(format!("`customTimeouts.{step}` is not a duration: `{text}`"))
            .hint("write it like `90s`, `5m` or `1h30m`")),
    };
    Ok(Timeouts {
        create: read("create", &timeouts.create)?,
        update: read("update", &timeouts.update)?,
        delete: read("delete", &timeouts.delete)?,
    })
}

/// The protocol says "not given" with an empty string.
fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn parse_given<T: FromStr>(text: &str) -> Result<Option<T>, T::Err> {
    (!text.is_empty()).then(|| text.parse()).transpose()
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::wire::proto::register_resource_request::{
        PropertyDependencies, ResourceHooksBinding,
    };

    fn urn(name: &str) -> String {
        format!("urn:pulumi:dev::shop::a:b:C::{name}")
    }

    fn translated(edit: impl FnOnce(&mut Request)) -> Goal {
        let mut request = Request { r#type: "a:b:C".into(), ..Request::default() };
        edit(&mut request);
        goal(request).unwrap()
    }

    #[test]
    fn dependencies_are_those_of_the_option_and_of_the_inputs_once_each() {
        let goal = translated(|request| {
            request.dependencies = vec![urn("b"), urn("a")];
            let urns = vec![urn("c"), urn("a")];
            request.property_dependencies.insert("spec".into(), PropertyDependencies { urns });
        });
        assert_eq!(goal.dependencies.iter().map(Urn::name).collect::<Vec<_>>(), ["a", "b", "c"]);
    }

    #[test]
    fn a_provider_reference_loses_its_id_and_no_more() {
        let goal = translated(|request| {
            request.provider = urn("eu::west::1234");
            request.providers.insert("a".into(), urn("us::5678"));
        });
        assert_eq!(goal.provider.unwrap().name(), "eu::west");
        assert_eq!(goal.providers["a"].name(), "us");
    }

    #[test]
    fn an_alias_keeps_its_parent_unless_it_names_another_or_none() {
        let cases = [
            (None, AliasParent::Same),
            (Some(Parent::ParentUrn(String::new())), AliasParent::Same),
            (Some(Parent::NoParent(false)), AliasParent::Same),
            (Some(Parent::NoParent(true)), AliasParent::None),
            (Some(Parent::ParentUrn(urn("p"))), AliasParent::Other(urn("p").parse().unwrap())),
        ];
        for (sent, parent) in cases {
            let spec = proto::alias::Spec { parent: sent, ..Default::default() };
            let meant = Alias::Spec(AliasSpec { parent, ..AliasSpec::default() });
            assert_eq!(alias(proto::alias::Alias::Spec(spec)), Ok(meant));
        }
    }

    #[test]
    fn options_in_their_empty_form_are_not_refused() {
        let goal = translated(|request| {
            request.protect = Some(false);
            request.retain_on_delete = Some(false);
            request.hooks = Some(ResourceHooksBinding::default());
            request.custom_timeouts = Some(CustomTimeouts::default());
            request.replacement_trigger = Some(value::Node::default());
        });
        assert_eq!(goal.refusal, None);
    }

    #[test]
    fn each_option_that_is_not_honoured_is_refused_by_name() {
        let goal = translated(|request| {
            let some = || vec!["x".to_owned()];
            request.parent = urn("parent");
            request.custom_timeouts.get_or_insert_default().read = "1m".into();
            request.delete_before_replace_defined = true;
            request.deleted_with = urn("x");
            request.env_var_mappings.insert("A".into(), "B".into());
            request.hide_diffs = some();
            request.hooks.get_or_insert_default().after_delete = some();
            request.ignore_changes = some();
            request.import_id = "x".into();
            request.protect = Some(true);
            request.replace_on_changes = some();
            request.replace_with = some();
            // The encoding of `true`.
            request.replacement_trigger = Some(value::Node::decode(&[0x20, 1][..]).unwrap());
            request.retain_on_delete = Some(true);
            request.state_migrations = vec![proto::Callback {}];
            request.transforms = vec![proto::Callback {}];
        });
        let text = goal.refusal.unwrap().to_string();
        let named: Vec<_> = text.split('`').skip(1).step_by(2).collect();
        assert_eq!(
            named.join(" "),
            "customTimeouts.read deleteBeforeReplace deletedWith envVarMappings hideDiffs hooks \
             ignoreChanges import protect replaceOnChanges replaceWith replacementTrigger \
             retainOnDelete stateMigrations transforms"
        );
        assert_eq!(goal.parent.unwrap().name(), "parent");
    }

    #[test]
    fn remote_components_and_parameterized_packages_are_refused() {
        let remote = translated(|request| request.remote = true).refusal.unwrap();
        assert_eq!(remote.message, "the component `a:b:C` is not supported");
        let packaged = translated(|request| request.package_ref = "1".into()).refusal.unwrap();
        assert!(packaged.message.contains("parameterized package"));
    }

    #[test]
    fn timeouts_are_read_or_refused_by_name() {
        let with = |create: &str, delete: &str| {
            let (create, delete) = (create.to_owned(), delete.to_owned());
            let timeouts = CustomTimeouts { create, delete, ..Default::default() };
            translated(|request| request.custom_timeouts = Some(timeouts))
        };
        let create = Some(Duration::from_secs(90));
        assert_eq!(
            with("1m30s", "0s").options.timeouts,
            Timeouts { create, ..Timeouts::default() }
        );
        let refusal = with("", "soon").refusal.unwrap();
        assert_eq!(refusal.message, "`customTimeouts.delete` is not a duration: `soon`");
    }
}
