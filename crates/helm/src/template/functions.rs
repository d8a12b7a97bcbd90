//! The template functions that draw from chance or the clock.

/// One of them.
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) parameters: &'static [Parameter],
    pub(super) result: Sort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameter {
    Plain,
    /// For how many days a certificate is valid.
    Days,
    /// The certificate that signs.
    Authority,
}

/// What a function returns. It is kept as text in any case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Text,
    Integer,
    Time,
    /// A `Cert` and a `Key`.
    Certificate,
}

pub(super) const CHANCE: &[Function] = {
    use Parameter::{Authority, Days, Plain};
    use Sort::{Certificate, Integer, Text, Time};
    const fn of(name: &'static str, parameters: &'static [Parameter], result: Sort) -> Function {
        Function { name, parameters, result }
    }
    &[
        of("bcrypt", &[Plain], Text),
        of("encryptAES", &[Plain, Plain], Text),
        of("genCA", &[Plain, Days], Certificate),
        of("genCAWithKey", &[Plain, Days, Plain], Certificate),
        of("genPrivateKey", &[Plain], Text),
        of("genSelfSignedCert", &[Plain, Plain, Plain, Days], Certificate),
        of("genSelfSignedCertWithKey", &[Plain, Plain, Plain, Days, Plain], Certificate),
        of("genSignedCert", &[Plain, Plain, Plain, Days, Authority], Certificate),
        of("genSignedCertWithKey", &[Plain, Plain, Plain, Days, Authority, Plain], Certificate),
        of("htpasswd", &[Plain, Plain], Text),
        of("now", &[], Time),
        of("randAlpha", &[Plain], Text),
        of("randAlphaNum", &[Plain], Text),
        of("randAscii", &[Plain], Text),
        of("randBytes", &[Plain], Text),
        of("randInt", &[Plain, Plain], Integer),
        of("randNumeric", &[Plain], Text),
        of("shuffle", &[Plain], Text),
        of("uuidv4", &[], Text),
    ]
};

pub(super) fn named(name: &str) -> Option<&'static Function> {
    CHANCE.iter().find(|function| function.name == name)
}
