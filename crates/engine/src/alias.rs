//! The URNs that a resource may have been recorded under.

use plumb_core::{
    Urn,
    monitor::{Alias, AliasParent, Goal},
};

/// The earlier URNs of `goal`, likeliest first. `former_parent` is the URN that its parent was
/// recorded under, if that is not the parent's present one.
pub(crate) fn former_urns(
    stack: &str,
    project: &str,
    goal: &Goal,
    former_parent: Option<&Urn>,
) -> Vec<Urn> {
    let mut urns: Vec<Urn> = goal
        .options
        .aliases
        .iter()
        .map(|alias| match alias {
            Alias::Urn(urn) => urn.clone(),
            Alias::Spec(spec) => Urn::new(
                spec.stack.as_deref().unwrap_or(stack),
                spec.project.as_deref().unwrap_or(project),
                match &spec.parent {
                    AliasParent::Same => former_parent.or(goal.parent.as_ref()),
                    AliasParent::None => None,
                    AliasParent::Other(parent) => Some(parent),
                },
                spec.token.as_ref().unwrap_or(&goal.token),
                spec.name.as_deref().unwrap_or(&goal.name),
            ),
        })
        .collect();

    if let (Some(parent), Some(former)) = (&goal.parent, former_parent) {
        // Components commonly prefix their children's names with their own.
        let inherit = |token, name: &str| {
            let renamed =
                name.strip_prefix(parent.name()).map(|rest| former.name().to_owned() + rest);
            Urn::new(stack, project, Some(former), &token, renamed.as_deref().unwrap_or(name))
        };
        let of_aliases = urns.iter().map(|urn| inherit(urn.type_token(), urn.name()));
        let inherited: Vec<_> =
            [inherit(goal.token.clone(), &goal.name)].into_iter().chain(of_aliases).collect();
        urns.extend(inherited);
    }
    urns
}

#[cfg(test)]
mod tests {
    use plumb_core::monitor::{AliasSpec, Sort};

    use super::*;

    fn urn(rest: &str) -> Urn {
        format!("urn:pulumi:dev::shop::{rest}").parse().unwrap()
    }

    fn child(aliases: impl IntoIterator<Item = AliasSpec>) -> Goal {
        let mut goal = Goal::new("k:v1:Map".parse().unwrap(), "new-config", Sort::Custom);
        goal.parent = Some(urn("my:index:New::new"));
        goal.options.aliases = aliases.into_iter().map(Alias::Spec).collect();
        goal
    }

    #[test]
    fn a_spec_changes_only_the_parts_that_it_names() {
        let goal = child([
            AliasSpec { name: Some("old".into()), ..AliasSpec::default() },
            AliasSpec { parent: AliasParent::None, ..AliasSpec::default() },
        ]);
        assert_eq!(
            former_urns("dev", "shop", &goal, None),
            [urn("my:index:New$k:v1:Map::old"), urn("k:v1:Map::new-config")]
        );
    }

    #[test]
    fn a_child_follows_its_renamed_parent_under_each_of_its_types() {
        let goal = child([AliasSpec { token: "k:v0:Map".parse().ok(), ..AliasSpec::default() }]);
        assert_eq!(
            former_urns("dev", "shop", &goal, Some(&urn("my:index:Old::old"))),
            [
                urn("my:index:Old$k:v0:Map::new-config"),
                urn("my:index:Old$k:v1:Map::old-config"),
                urn("my:index:Old$k:v0:Map::old-config"),
            ]
        );
    }
}
