//! What must hold for any input. The property tests and the targets in `fuzz/` call these.

use crate::{PathPattern, PropertyPath, Urn};

/// What is taken for a URN is the sum of its parts.
pub fn urn(text: &str) {
    let Ok(urn) = text.parse::<Urn>() else { return };
    let project = text
        .strip_prefix(&format!("urn:pulumi:{}::", urn.stack()))
        .and_then(|rest| rest.strip_suffix(&format!("::{}::{}", urn.qualified_type(), urn.name())));
    assert!(project.is_some_and(|it| !it.contains("::")));
    assert!(urn.qualified_type().ends_with(urn.type_token().as_str()));
}

/// A path or a pattern that is read keeps its meaning in print.
pub fn path(text: &str) {
    if let Ok(pattern) = text.parse::<PathPattern>() {
        assert_eq!(pattern.to_string().parse(), Ok(pattern));
    }
    if let Ok(path) = text.parse::<PropertyPath>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }
}
