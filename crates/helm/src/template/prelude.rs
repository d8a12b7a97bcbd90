//! The template text that is added to a chart.
//!
//! A message to plumb is a list: a function's name, its place in the chart, and its arguments. It
//! travels as the name of an object that is looked up, whose `answer` is the reply.

use super::functions::{CHANCE, Function, Parameter, Sort};

/// The API that messages go to. No cluster can have it, and the list of APIs leaves it out.
pub(super) const API: &str = "plumb.invalid/v1";
/// The most of a message that one URL carries. The rest goes ahead, as objects of the kind `Part`.
const PART: usize = 16_000;
const TIME_LAYOUT: &str = "2006-01-02T15:04:05.999999999Z07:00";

/// The end of a pipeline that sends its message, and gives the reply.
pub(super) fn ask() -> String {
    format!(r#"include "plumb.message" | lookup "{API}" "Ask" "" | pluck "answer" | first"#)
}

/// The end of a pipeline that gives what `function` has drawn for its message, or draws now.
pub(super) fn draw(function: &Function) -> String {
    let conversion = match function.result {
        Sort::Text => String::new(),
        Sort::Integer => " | atoi".into(),
        Sort::Time => format!(r#" | toDate "{TIME_LAYOUT}""#),
        Sort::Certificate => " | fromJson".into(),
    };
    format!(r#"include "plumb.{}"{conversion}"#, function.name)
}

/// A template file that says when it begins and ends. Its lines keep their numbers.
pub(super) fn framed(file: &str, text: &str) -> String {
    let file = serde_json::Value::from(file);
    format!(
        r#"{{{{ include "plumb.enter" (list {file} .) }}}}{text}{{{{ include "plumb.leave" . }}}}"#
    )
}

/// The named templates that the rewritten calls include.
pub(super) fn definitions() -> String {
    let names: Vec<_> = CHANCE.iter().map(|function| function.name).collect();
    let fixed = include_str!("prelude.tpl")
        .replace("NAMES", &names.join("|"))
        .replace("PART", &PART.to_string())
        .replace("API_VERSION", API);
    CHANCE.iter().map(wrapper).chain([fixed]).collect::<String>().replace("ASK", &ask())
}

fn wrapper(Function { name, parameters, result }: &Function) -> String {
    let argument = |(at, parameter): (usize, &Parameter)| match parameter {
        Parameter::Plain | Parameter::Days => format!(" (index . {at})"),
        Parameter::Authority => {
            format!(" (buildCustomCert (b64enc (index . {at}).Cert) (b64enc (index . {at}).Key))")
        }
    };
    let call = format!("{name}{}", (2..).zip(*parameters).map(argument).collect::<String>());
    let text = match result {
        Sort::Text | Sort::Integer => format!("{call} | toString"),
        Sort::Time => format!(r#"({call}).Format "{TIME_LAYOUT}""#),
        Sort::Certificate => format!("{call} | toJson"),
    };
    include_str!("wrapper.tpl").replace("NAME", name).replace("DRAW", &text)
}

/// An error of helm's, without the steps that it took through our templates.
pub(super) fn unwrapped(error: &str) -> String {
    let is_ours = |step: &&str| step.contains("/_plumb.tpl") || step.contains(r#""plumb."#);
    let steps = error.lines().flat_map(|line| line.split(": ")).map(str::trim);
    let steps = steps.filter(|step| !is_ours(step) && !step.starts_with("error calling include"));
    match error.contains("/_plumb.tpl") {
        true => steps.filter(|step| *step != "template").collect::<Vec<_>>().join(": "),
        false => error.to_owned(),
    }
}
