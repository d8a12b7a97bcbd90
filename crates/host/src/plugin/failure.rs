//! What a plugin's errors mean. Nothing here does I/O.

use plumb_core::Problem;
use prost::Message;
use tonic::{Code, Status};

use crate::wire::proto::{
    CheckFailure, ConfigureErrorMissingKeys, ErrorResourceInitFailed, InputPropertiesError,
};

/// Why a call gave no result.
pub(super) enum Error {
    /// The plugin answered with an error.
    Refused(Status),
    /// The plugin had died before the call.
    NotSent(Problem),
    /// No answer came.
    Lost(Problem),
}

/// `google.rpc.Status`, which is what a status's details hold.
#[derive(Message)]
struct Details {
    #[prost(message, repeated, tag = "3")]
    items: Vec<Detail>,
}

/// `google.protobuf.Any`.
#[derive(Message)]
struct Detail {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

impl Error {
    /// What a write left behind, if it failed halfway.
    pub(super) fn remains(&self) -> Option<ErrorResourceInitFailed> {
        match self {
            Self::Refused(status) => detail(status, "ErrorResourceInitFailed"),
            _ => None,
        }
    }

    /// `doing` completes "the plugin cannot …".
    pub(super) fn into_problem(self, package: &str, doing: &str) -> Problem {
        match self {
            Self::NotSent(problem) | Self::Lost(problem) => problem,
            Self::Refused(status) => {
                let mut problem = Problem::new(format!("the {package} plugin cannot {doing}"));
                problem.details = explanation(&status);
                let missing: Option<ConfigureErrorMissingKeys> =
                    detail(&status, "ConfigureErrorMissingKeys");
                for key in missing.into_iter().flat_map(|it| it.missing_keys) {
                    problem = problem
                        .detail(format!("`{}` is missing: {}", key.name, key.description))
                        .hint(format!("run `plumb config set {} <value>`", key.name));
                }
                problem
            }
        }
    }
}

/// `None` if the plugin does not have the call.
pub(super) fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Refused(status)) if status.code() == Code::Unimplemented => Ok(None),
        other => other.map(Some),
    }
}

/// The plugin's own words.
pub(super) fn explanation(status: &Status) -> Vec<String> {
    let message = console::strip_ansi_codes(status.message()).trim().to_owned();
    let remains: Option<ErrorResourceInitFailed> = detail(status, "ErrorResourceInitFailed");
    let reasons = remains.into_iter().flat_map(|it| it.reasons).filter(|it| !message.contains(it));
    let faults: Option<InputPropertiesError> = detail(status, "InputPropertiesError");
    let faults = faults.into_iter().flat_map(|it| it.errors);
    let more = reasons.chain(faults.map(|it| fault(&it.property_path, &it.reason)));
    let all: Vec<_> =
        [message.clone()].into_iter().chain(more).filter(|it| !it.is_empty()).collect();
    if all.is_empty() { vec![format!("It gave no reason but `{:?}`.", status.code())] } else { all }
}

/// One line for each value that the plugin has found fault with.
pub(super) fn faults(failures: &[CheckFailure]) -> Vec<String> {
    failures.iter().map(|it| fault(&it.property, &it.reason)).collect()
}

fn fault(property: &str, reason: &str) -> String {
    if property.is_empty() { reason.to_owned() } else { format!("`{property}`: {reason}") }
}

fn detail<M: Message + Default>(status: &Status, name: &str) -> Option<M> {
    let (details, suffix) = (Details::decode(status.details()).ok()?, format!("/pulumirpc.{name}"));
    let found = details.items.into_iter().find(|it| it.type_url.ends_with(&suffix))?;
    M::decode(&found.value[..]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::proto::configure_error_missing_keys::MissingKey;

    #[test]
    fn a_missing_setting_comes_with_the_command_that_sets_it() {
        let key = MissingKey { name: "dice:sides".into(), description: "how many".into() };
        let items = vec![Detail {
            type_url: "type.googleapis.com/pulumirpc.ConfigureErrorMissingKeys".into(),
            value: ConfigureErrorMissingKeys { missing_keys: vec![key] }.encode_to_vec(),
        }];
        let details = Details { items }.encode_to_vec().into();
        let error = Error::Refused(Status::with_details(Code::InvalidArgument, "no", details));
        assert_eq!(
            error.into_problem("dice", "be configured").to_string(),
            "the dice plugin cannot be configured\n  no\n  `dice:sides` is missing: how many\n\
             hint: run `plumb config set dice:sides <value>`"
        );
    }
}
