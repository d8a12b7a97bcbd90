//! What moto lacks or gets wrong, where the AWS provider would fail or see a change.

use http::{Method, header};

use super::{
    answer::{self, Answer, Refusal, element},
    call::Call,
    keys,
    moto::Moto,
};

/// The answers that moto does not have.
pub(super) fn supply(call: &Call) -> Option<Answer> {
    let action = call.action()?;
    let result = match (call.service(), action) {
        // There are no machines to replace, so a refresh is over as soon as it is asked for.
        ("autoscaling", "StartInstanceRefresh") => "<InstanceRefreshId>done</InstanceRefreshId>",
        ("autoscaling", "DescribeInstanceRefreshes") => "<InstanceRefreshes/>",
        _ => return None,
    };
    let result = format!("<{action}Result>{result}</{action}Result>");
    Some(answer::xml(format!("<{action}Response>{result}</{action}Response>")))
}

/// Corrects moto's answer to a call that has succeeded.
pub(super) async fn repair(
    call: &Call,
    answer: &mut Answer,
    moto: &Moto,
    account: &str,
) -> Result<(), Refusal> {
    if let Some(tagging) = bucket_tagging(call) {
        return moto.forward(&tagging, account).await.map(drop);
    }
    let Ok(xml) = str::from_utf8(answer.body()) else { return Ok(()) };
    let repaired = match (call.service(), call.action().unwrap_or_default()) {
        ("ec2", "DescribeLaunchTemplates") => with_present_tags(xml, call, moto, account).await?,
        // moto takes the template's own tags for some that it is to give out.
        ("ec2", "DescribeLaunchTemplateVersions") => {
            without(xml, "<item><resourceType>launch-template</resourceType>", "</tagSet></item>")
        }
        // IAM leaves the scheme out. But the provider cannot parse what remains of a URL that has
        // a port, as the sandbox's issuers do, and would replace the resource on every run.
        ("iam", "GetOpenIDConnectProvider") => {
            xml.replace("<Url>127.0.0.1:", "<Url>https://127.0.0.1:")
        }
        _ => return Ok(()),
    };
    answer::set_body(answer, repaired);
    Ok(())
}

/// moto ignores the tags that a bucket is created with, so they take a call of their own.
fn bucket_tagging(call: &Call) -> Option<Call> {
    let is_creation = call.service() == "s3"
        && call.request.method() == Method::PUT
        && call.segments().len() == 1;
    let body = str::from_utf8(call.request.body()).ok().filter(|_| is_creation)?;
    let tags = element(body.split_once("<CreateBucketConfiguration")?.1, "Tags")?;
    let mut request = call.request.clone();
    *request.uri_mut() = format!("{}?tagging", request.uri().path()).parse().ok()?;
    *request.body_mut() = format!("<Tagging><TagSet>{tags}</TagSet></Tagging>").into();
    request.headers_mut().remove(header::CONTENT_LENGTH);
    Some(Call::new(request))
}

/// moto describes a launch template with the tags that it was created with.
async fn with_present_tags(
    xml: &str,
    call: &Call,
    moto: &Moto,
    account: &str,
) -> Result<String, Refusal> {
    let scope = [&keys::administrator_key(account), call.region(), "ec2"];
    let mut repaired = String::new();
    let bare = without(&xml.replace("<tagSet/>", ""), "<tagSet>", "</tagSet>");
    for piece in bare.split_inclusive("</launchTemplateId>") {
        repaired += piece;
        if let Some(id) = element(piece, "launchTemplateId") {
            let question = [
                ("Action", "DescribeTags"),
                ("Filter.1.Name", "resource-id"),
                ("Filter.1.Value.1", id),
            ];
            let found = moto.query(scope, Some(account), &question).await?;
            repaired +=
                &format!("<tagSet>{}</tagSet>", element(&found, "tagSet").unwrap_or_default());
        }
    }
    Ok(repaired)
}

/// Leaves out each stretch from a `start` to the next `end`.
fn without(mut xml: &str, start: &str, end: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = xml.split_once(start)
        && let Some((_, after)) = rest.split_once(end)
    {
        kept += before;
        xml = after;
    }
    kept + xml
}
