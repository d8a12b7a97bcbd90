//! Puts names that resolve nowhere in place of the real-looking ones that moto makes up.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::answer::{self, Answer};

/// By service, the fields in which moto makes up a host. Others may hold a user's text, and stay.
const FIELDS: [(&str, &[&str]); 15] = [
    ("acm", &["Value"]),
    ("apigateway", &["apiEndpoint", "distributionDomainName", "regionalDomainName"]),
    ("cloudfront", &["DomainName"]),
    ("cognito-idp", &["CloudFrontDistribution", "CloudFrontDomain"]),
    ("ec2", &["dnsName", "publicDnsName"]),
    ("ecr", &["repositoryUri", "proxyEndpoint"]),
    ("elasticache", &["Address"]),
    ("elasticloadbalancing", &["DNSName", "CanonicalHostedZoneName"]),
    ("es", &["Endpoint"]),
    ("kafka", &["ZookeeperConnectString", "zookeeperConnectString"]),
    ("lambda", &["FunctionUrl"]),
    ("memorydb", &["Address"]),
    ("rds", &["Address", "Endpoint", "ReaderEndpoint"]),
    ("redshift", &["Address"]),
    ("route53", &["NameServer", "Value"]),
];

/// The ends of those hosts. Where a field may also be a user's, only moto's own are listed.
fn endings(service: &str) -> &'static [&'static str] {
    match service {
        "acm" => &[".acm-validations.aws"],
        "cloudfront" => &[".cloudfront.net"],
        "route53" => &[".awsdns-64.com", ".awsdns-65.net", ".awsdns-66.org", ".awsdns-67.co.uk"],
        _ => &[".amazonaws.com", ".cloudfront.net", ".on.aws"],
    }
}

/// An element of XML or a member of JSON that holds text.
static FIELD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"<(\w+)>[^<]+|"(\w+)": ?"[^"]*""#).ok());

pub(super) fn disguise(service: &str, answer: &mut Answer) {
    let text = str::from_utf8(answer.body()).ok();
    if let Some(text) = text.and_then(|text| disguised(service, text)) {
        answer::set_body(answer, text);
    }
}

/// `None` if there is nothing to replace.
fn disguised(service: &str, text: &str) -> Option<String> {
    let (_, fields) = FIELDS.iter().find(|(it, _)| *it == service)?;
    let endings = endings(service);
    endings.iter().find(|it| text.contains(**it))?;
    let replaced = FIELD.as_ref()?.replace_all(text, |field: &Captures| {
        let name = field.get(1).or(field.get(2)).map_or("", |it| it.as_str());
        let endings = endings.iter().filter(|_| fields.contains(&name));
        endings.fold(field[0].to_owned(), |text, it| text.replace(it, ".sandbox.invalid"))
    });
    Some(replaced.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_that_moto_makes_up_are_replaced() {
        for (service, text, expected) in [
            (
                "elasticloadbalancing",
                "<m><DNSName>a.elb.amazonaws.com</DNSName><Value>b.amazonaws.com</Value></m>",
                Some(
                    "<m><DNSName>a.elb.sandbox.invalid</DNSName><Value>b.amazonaws.com</Value></m>",
                ),
            ),
            (
                "ecr",
                r#"{"a": {"repositoryUri": "1.ecr.amazonaws.com/app"}, "b": "c.amazonaws.com"}"#,
                Some(
                    r#"{"a": {"repositoryUri": "1.ecr.sandbox.invalid/app"}, "b": "c.amazonaws.com"}"#,
                ),
            ),
            ("route53", "<Value>mine.elb.amazonaws.com</Value>", None),
            ("s3", "<DNSName>a.elb.amazonaws.com</DNSName>", None),
        ] {
            assert_eq!(disguised(service, text).as_deref(), expected);
        }
    }
}
