//! Names that become parts of URNs and file paths, and so are checked on the way in.

use std::{fmt, str::FromStr};

use crate::Problem;

const MAX_LENGTH: usize = 100;

fn check(what: &str, name: &str) -> Result<(), Problem> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name.len() <= MAX_LENGTH && name.chars().all(allowed) && name.chars().any(|c| c != '.') {
        return Ok(());
    }
    Err(Problem::new(format!("`{}` is not a valid {what} name", name.escape_debug())).hint(
        format!("use 1 to {MAX_LENGTH} letters, digits, `-`, `_` and `.`, and not dots alone"),
    ))
}

macro_rules! name {
    ($name:ident, $what:literal) => {
        #[doc = concat!("The name of a ", $what, ". It is safe as a file name.")]
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl $name {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Problem;

            fn from_str(name: &str) -> Result<Self, Problem> {
                check($what, name).map(|()| Self(name.to_owned()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(ProjectName, "project");
name!(StackName, "stack");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder_or_break_a_urn() {
        for bad in ["", ".", "..", "../up", "a/b", "a::b", "a b", "é", &"x".repeat(101)] {
            assert!(bad.parse::<StackName>().is_err(), "{bad:?} was accepted");
        }
        assert_eq!("eu-1.prod_2".parse::<StackName>().unwrap().as_str(), "eu-1.prod_2");
    }
}
