//! plumb's own configuration keys. Unlike the whole configuration, they need no passphrase.

use plumb_core::Problem;
use plumb_kube::Policy;

use super::{Address, Project, StackFile, node::Node};

impl Project {
    /// What the project, and the stack's `file` if there is one, allow Kubernetes providers.
    pub(crate) fn policy(&self, file: Option<&StackFile>) -> Result<Policy, Problem> {
        let flag = |key: &str| {
            let read = |node: &Node| node.text().and_then(|text| text.parse::<bool>().ok());
            let malformed = || {
                Problem::new(format!("`{key}` must be `true` or `false`")).hint("write it in clear")
            };
            self.own_setting(file, key)?.map(|node| read(node).ok_or_else(malformed)).transpose()
        };
        Ok(Policy {
            refuse_adoption: flag("plumb:adopt")? == Some(false),
            require_explicit_cluster: flag("plumb:requireExplicitCluster")? == Some(true),
            ..Policy::default()
        })
    }

    /// The stack's value of `key`, or else the project's.
    pub(super) fn own_setting<'a>(
        &'a self,
        file: Option<&'a StackFile>,
        key: &str,
    ) -> Result<Option<&'a Node>, Problem> {
        let address = Address::parse(key, false, &self.name)?;
        let declared = self.declarations.iter().find(|it| it.address == address);
        let default = declared.and_then(|it| it.default.as_ref());
        Ok(file.and_then(|file| file.at(&address)).or(default))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::project;

    #[test]
    fn a_policy_is_a_boolean_or_its_text_and_nothing_else() {
        let policy = |config: &str| {
            project(&format!("name: a\nruntime: go\nconfig:\n  {config}")).unwrap().policy(None)
        };
        assert!(policy("plumb:adopt: false").unwrap().refuse_adoption);
        assert!(!policy("plumb:adopt: 'true'").unwrap().refuse_adoption);
        assert!(policy("plumb:requireExplicitCluster: true").unwrap().require_explicit_cluster);
        assert!(policy("plumb:adopt: never").unwrap_err().message.contains("`plumb:adopt` must"));
    }
}
