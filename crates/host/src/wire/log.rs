//! From log requests to diagnostics.

use plumb_core::event::{Diagnostic, Severity};

use super::proto::{LogRequest, LogSeverity};

/// Where the Node stack frames are that tell a program's author nothing.
const MACHINERY: [&str; 7] = [
    "(node:",
    "at node:",
    "/node_modules/@pulumi/",
    "/node_modules/ts-node/",
    "/launcher.cjs:",
    "/node_tuning/",
    "/node_modules/@grpc/",
];

/// The SDKs' errors send the user to a tool that is not the one running.
const REWORDINGS: [(&str, &str); 5] = [
    ("`pulumi config set ", "`plumb config set "),
    ("The Pulumi CLI does not support", "plumb does not support"),
    ("the Pulumi CLI does not support", "plumb does not support"),
    (" Please update the Pulumi CLI.", ""),
    (" Please update the Pulumi CLI", ""),
];

/// Translates a message. Debug messages give nothing: there are several for each resource, and
/// they can hold its inputs.
pub(crate) fn diagnostic(request: &LogRequest) -> Option<Diagnostic> {
    let severity = match LogSeverity::try_from(request.severity) {
        Ok(LogSeverity::Debug) => return None,
        Ok(LogSeverity::Info) => Severity::Info,
        Ok(LogSeverity::Warning) => Severity::Warning,
        Ok(LogSeverity::Error) | Err(_) => Severity::Error,
    };
    let text = console::strip_ansi_codes(&request.message);
    let text = text.trim_end();
    let message = if severity == Severity::Error { tidy_error(text) } else { text.to_owned() };
    Some(Diagnostic { severity, urn: request.urn.parse().ok(), message })
}

/// Leaves out what tells a program's author nothing.
pub(crate) fn tidy_error(text: &str) -> String {
    let mut tidy = String::new();
    for line in text.lines() {
        let is_frame = line.starts_with(' ') && line.trim_start().starts_with("at ");
        if !(is_frame && MACHINERY.iter().any(|place| line.contains(place))) {
            tidy.extend([if tidy.is_empty() { "" } else { "\n" }, line]);
        } else if line.ends_with(" {") {
            // Node opens the list of an error's properties on the line of its last frame.
            tidy.push_str(" {");
        }
    }
    REWORDINGS.iter().fold(tidy, |text, (theirs, ours)| text.replace(theirs, ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(severity: LogSeverity, text: &str) -> Option<String> {
        let request =
            LogRequest { severity: severity.into(), message: text.into(), urn: String::new() };
        diagnostic(&request).map(|diagnostic| diagnostic.message)
    }

    #[test]
    fn debug_messages_are_dropped_and_colours_removed() {
        assert_eq!(message(LogSeverity::Debug, "inputs"), None);
        assert_eq!(message(LogSeverity::Info, "\x1b[90ma\tb\x1b[39m\n").unwrap(), "a\tb");
    }

    #[test]
    fn a_node_stack_keeps_only_the_frames_of_the_program_and_its_libraries() {
        let stack = "Error: no
    at Config.require (/app/node_modules/@pulumi/config.ts:1:1)
    at parse (/app/node_modules/yaml/index.js:2:2)
    at Object.<anonymous> (/app/index.ts:3:3)
    at Module._compile (node:internal/modules/cjs/loader:4:4) {
  code: 7
}";
        let kept = "Error: no
    at parse (/app/node_modules/yaml/index.js:2:2)
    at Object.<anonymous> (/app/index.ts:3:3) {
  code: 7
}";
        assert_eq!(message(LogSeverity::Error, stack).unwrap(), kept);
    }

    #[test]
    fn nobody_is_told_to_update_pulumi() {
        let theirs = "The Pulumi CLI does not support transforms. Please update the Pulumi CLI.";
        let ours = "plumb does not support transforms.";
        assert_eq!(message(LogSeverity::Error, theirs).unwrap(), ours);
    }
}
