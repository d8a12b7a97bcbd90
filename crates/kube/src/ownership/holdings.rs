//! Who holds which field, in few enough paths to read.

use serde::Serialize;
use serde_json::Value as Json;

use super::{managers::Managers, path::FieldPath};

/// No path is cut shorter than `spec.replicas`.
const SHORTEST: usize = 2;

/// The fields that one manager holds in one of its roles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Holding {
    /// The field manager.
    pub manager: String,
    /// Whether it is the stack's.
    pub own: bool,
    /// What it has written through, such as `status` or `scale`.
    pub subresource: Option<String>,
    /// When it last changed the object.
    pub at: Option<String>,
    /// A path stands for its parts, if nobody else holds any of them.
    pub fields: Vec<String>,
}

/// The stack's holdings first.
pub(crate) fn of(live: &Json, is_own: impl Fn(&str) -> bool) -> Vec<Holding> {
    let managers = Managers::of(live);
    let shorten = |leaf: FieldPath| {
        let mut wholes = (SHORTEST..leaf.0.len()).map(|length| leaf.prefix(length));
        let whole = wholes.find(|whole| managers.holders(whole).len() == 1);
        whole.unwrap_or(leaf).to_string()
    };
    let mut holdings = Vec::new();
    for (holder, leaves) in managers.leaves() {
        let mut fields: Vec<_> = leaves.into_iter().map(shorten).collect();
        fields.dedup();
        holdings.push(Holding {
            manager: holder.manager.clone(),
            own: is_own(&holder.manager),
            subresource: holder.subresource.clone(),
            at: holder.time.clone(),
            fields,
        });
    }
    holdings.sort_by_key(|holding| !holding.own);
    holdings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::managers::tests::entry, *};

    #[test]
    fn a_path_is_cut_where_it_is_one_holder_s_alone() {
        let entries = [
            entry("hpa Update scale", &["spec/replicas"]),
            entry("mesh Update", &["spec/template/labels/mesh", "spec/template/labels/app"]),
            entry(
                "us Apply",
                &[
                    "spec/selector/a",
                    "spec/selector/b",
                    "spec/template/labels/app",
                    "spec/template/pod/x",
                ],
            ),
        ];
        let holdings = of(&json!({"metadata": {"managedFields": entries}}), |it| it == "us");
        let told: Vec<_> =
            holdings.iter().map(|it| format!("{}: {}", it.manager, it.fields.join(" "))).collect();
        assert_eq!(
            told,
            [
                "us: spec.selector spec.template.labels.app spec.template.pod",
                "hpa: spec.replicas",
                "mesh: spec.template.labels.app spec.template.labels.mesh",
            ]
        );
    }
}
