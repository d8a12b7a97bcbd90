//! Amazon Resource Names.

/// The parts of `arn:partition:service:region:account:resource`. One that it lacks is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arn<'a> {
    /// Such as `aws` or `aws-cn`.
    pub partition: &'a str,
    /// Such as `iam`.
    pub service: &'a str,
    /// Empty for a global service.
    pub region: &'a str,
    /// The account's id.
    pub account: &'a str,
    /// All the rest, which may hold colons.
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    /// `None` unless `text` begins as an ARN does. Whether it is a valid one is for AWS to say.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':');
        let [partition, service, region, account, resource]: [&str; 5] =
            std::array::from_fn(|_| parts.next().unwrap_or_default());
        Some(Self { partition, service, region, account, resource })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_keeps_its_colons_and_a_missing_part_is_empty() {
        for (text, expected) in [
            ("arn:aws-cn:logs:r:1:group:a", Some(["aws-cn", "logs", "r", "1", "group:a"])),
            ("arn:aws:iam::1:role/a", Some(["aws", "iam", "", "1", "role/a"])),
            ("arn:aws:kms:r", Some(["aws", "kms", "r", "", ""])),
            ("alias/a", None),
        ] {
            let arn = Arn::parse(text);
            let parts =
                arn.map(|it| [it.partition, it.service, it.region, it.account, it.resource]);
            assert_eq!(parts, expected, "{text}");
        }
    }
}
