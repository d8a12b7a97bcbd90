//! `*Patch` resources, which set some fields of an object that is somebody else's.

use plumb_core::{
    Urn,
    provider::{Identity, Object},
};

use super::address::Kind;

/// A CRD's kind may itself end in "Patch", so the type alone does not tell.
pub(crate) fn is_patch(urn: &Urn, kind: &Kind) -> bool {
    let token = urn.type_token();
    let class = token.as_str().rsplit(':').next().unwrap_or_default();
    class.strip_suffix("Patch") == Some(&kind.name)
}

/// An object may have many Patches, so each has a tag of its own: `prior`'s, or one from `seed`.
pub(crate) fn identity(target: Identity, prior: Option<&Identity>, seed: u64) -> Identity {
    let lead = format!("{} (patch ", target.name);
    let kept = prior.map(|it| it.name.clone()).filter(|name| name.starts_with(&lead));
    Identity { name: kept.unwrap_or_else(|| format!("{lead}{:08x})", seed as u32)), ..target }
}

/// The name in an identity without its tag, and the tag if it is a Patch's.
pub(crate) fn split(identity: &Identity) -> (&str, Option<&str>) {
    match identity.name.strip_suffix(')').and_then(|name| name.rsplit_once(" (patch ")) {
        Some((target, tag)) => (target, Some(tag)),
        None => (&identity.name, None),
    }
}

/// Whether `patch` is a Patch of the very object that `target` is the record of.
pub(crate) fn is_of(patch: &Object, target: &Object) -> bool {
    let names = |(patch, target): (&Identity, &Identity)| {
        patch.place == target.place
            && matches!(split(patch), (name, Some(_)) if name == target.name)
    };
    patch.id == target.id
        && patch.identity.as_ref().zip(target.identity.as_ref()).is_some_and(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_keeps_its_tag_while_it_keeps_its_target() {
        let target = |name: &str| Identity { place: String::new(), name: name.into() };
        let first = identity(target("Secret a/b"), None, 0xab);
        assert_eq!(split(&first), ("Secret a/b", Some("000000ab")));
        assert_eq!(identity(target("Secret a/b"), Some(&first), 1), first);
        assert_eq!(split(&identity(target("Secret a/c"), Some(&first), 1)).1, Some("00000001"));
    }
}
