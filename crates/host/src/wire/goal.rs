//! From declarations to goals.

use std::{collections::BTreeSet, mem::take};

use plumb_core::{
    Problem,
    monitor::{Goal, STACK_REFERENCE, Sort},
};

use super::{
    declaration::Declaration,
    options,
    package::{self, Packages},
    text::{add_sources, given, parse_given, provider, urns},
    value,
};

/// Translates a declaration. `monitor` is where a remote component's plugin can reach us.
///
/// Whatever is wrong becomes the goal's refusal, so that it is reported at its resource; only a
/// request with no valid type, and so no URN, is an error.
pub(crate) fn goal(
    mut declared: Declaration,
    packages: &Packages,
    monitor: Option<String>,
) -> Result<Goal, Problem> {
    let sort = match (declared.read_id.take(), monitor) {
        (Some(id), _) => Sort::Read { id: given(id).filter(|id| id != value::UNKNOWN) },
        (None, Some(monitor)) => Sort::Remote { monitor },
        (None, None) if declared.custom => Sort::Custom,
        (None, None) => Sort::Component,
    };
    let mut goal = Goal::new(declared.token.parse()?, take(&mut declared.name), sort);
    let unsupported = unsupported(&declared);
    let invalid = fill(&mut goal, declared, packages).err();
    goal.refusal = unsupported.or(invalid);
    // Old SDKs register this type as if it were made, and newer ones read it.
    if goal.sort == Sort::Custom && goal.token.as_str() == STACK_REFERENCE {
        let id = goal.inputs.get("name").and_then(|name| name.as_str()).map(str::to_owned);
        goal.sort = Sort::Read { id };
    }
    Ok(goal)
}

/// Fills in what names the resource first, so that a refused goal still has its right URN.
fn fill(goal: &mut Goal, declared: Declaration, packages: &Packages) -> Result<(), Problem> {
    goal.parent = parse_given(&declared.parent)?;
    let mut sent = declared.options;
    let (depends_on, providers) = (take(&mut sent.depends_on), take(&mut sent.providers));
    let chosen = provider(&sent.provider);
    let (version, download_url) = (take(&mut sent.version), take(&mut sent.plugin_download_url));
    let spelled_out = package::plain(version, download_url, &sent.plugin_checksums);
    options::fill(&mut goal.options, sent)?;

    goal.provider = chosen?;
    for (package, reference) in providers {
        goal.providers.extend(provider(&reference)?.map(|urn| (package, urn)));
    }
    goal.package = packages.resolve(&declared.package_ref, spelled_out?)?;

    (goal.inputs, goal.sources) = value::decode_with_sources(declared.properties)?;
    for (key, listed) in declared.sources {
        add_sources(&mut goal.sources, key, &listed)?;
    }
    let of_inputs = goal.sources.values().flatten().cloned();
    let dependencies: BTreeSet<_> = urns(&depends_on)?.into_iter().chain(of_inputs).collect();
    goal.dependencies = dependencies.into_iter().collect();
    Ok(())
}

/// Names what the request asks for and a [`Goal`] cannot carry.
fn unsupported(declared: &Declaration) -> Option<Problem> {
    let timeouts = declared.options.custom_timeouts.iter();
    let read = timeouts.filter(|it| !it.read.is_empty()).map(|_| "customTimeouts.read");
    let mut set = read.chain(declared.unsupported.iter().copied());
    let problem = Problem::unsupported(format_args!("the resource option `{}`", set.next()?));
    Some(set.fold(problem, |problem, name| problem.detail(format!("Nor is `{name}`."))))
}

#[cfg(test)]
mod tests {
    use plumb_core::{Map, Urn, Value, hook::Bindings, monitor::Options};
    use prost::Message;
    use serde_json::json;

    use super::*;
    use crate::wire::{
        proto::{
            self, RegisterResourceRequest as Request, TransformResourceOptions, TransformResponse,
            register_resource_request::{
                CustomTimeouts, PropertyDependencies, ResourceHooksBinding,
            },
        },
        value::{Accepts, Struct},
    };

    fn urn(name: &str) -> String {
        format!("urn:pulumi:dev::shop::a:b:C::{name}")
    }

    fn declared(edit: impl FnOnce(&mut Request)) -> Declaration {
        let mut request = Request { r#type: "a:b:C".into(), ..Request::default() };
        edit(&mut request);
        request.into()
    }

    fn translate(declared: Declaration) -> Goal {
        goal(declared, &Packages::default(), None).unwrap()
    }

    fn translated(edit: impl FnOnce(&mut Request)) -> Goal {
        translate(declared(edit))
    }

    fn one(key: &str, value: impl Into<Value>) -> Option<Struct> {
        Some(value::encode(&Map::from([(key.into(), value.into())]), Accepts::ALL))
    }

    #[test]
    fn dependencies_are_those_of_the_option_and_of_the_inputs_once_each() {
        let goal = translated(|request| {
            request.dependencies = vec![urn("b"), urn("a")];
            let urns = vec![urn("c"), urn("a")];
            request.property_dependencies.insert("spec".into(), PropertyDependencies { urns });
        });
        assert_eq!(goal.dependencies.iter().map(Urn::name).collect::<Vec<_>>(), ["a", "b", "c"]);
    }

    #[test]
    fn a_provider_reference_loses_its_id_and_no_more() {
        let goal = translated(|request| {
            request.provider = urn("eu::west::1234");
            request.providers.insert("a".into(), urn("us::5678"));
        });
        assert_eq!(goal.provider.unwrap().name(), "eu::west");
        assert_eq!(goal.providers["a"].name(), "us");
    }

    #[test]
    fn options_in_their_empty_form_ask_for_nothing() {
        let goal = translated(|request| {
            request.hooks = Some(ResourceHooksBinding::default());
            request.custom_timeouts = Some(CustomTimeouts::default());
            request.replacement_trigger = Some(value::Node::default());
        });
        assert_eq!((goal.refusal, goal.options), (None, Options::default()));
    }

    #[test]
    fn each_option_reaches_its_own_field() {
        let goal = translated(|request| {
            request.delete_before_replace_defined = true;
            request.deleted_with = urn("owner");
            request.hide_diffs = vec!["hidden".into()];
            request.hooks.get_or_insert_default().after_delete = vec!["tidy".into()];
            request.ignore_changes = vec!["ignored".into()];
            request.import_id = "id".into();
            request.protect = Some(true);
            request.replace_on_changes = vec!["fixed".into()];
            request.replace_with = vec![urn("twin")];
            // The encoding of `true`.
            request.replacement_trigger = Some(value::Node::decode(&[0x20, 1][..]).unwrap());
            request.retain_on_delete = Some(false);
        });
        let meant = Options {
            delete_before_replace: Some(false),
            deleted_with: urn("owner").parse().ok(),
            hide_diffs: vec!["hidden".parse().unwrap()],
            hooks: Bindings { after_delete: vec!["tidy".into()], ..Bindings::default() },
            ignore_changes: vec!["ignored".parse().unwrap()],
            import: Some("id".into()),
            protect: Some(true),
            replace_on_changes: vec!["fixed".parse().unwrap()],
            replace_with: vec![urn("twin").parse().unwrap()],
            replacement_trigger: Value::Bool(true),
            retain_on_delete: Some(false),
            ..Options::default()
        };
        assert_eq!(goal.options, meant);
    }

    #[test]
    fn each_option_that_is_not_honoured_is_refused_by_name() {
        let goal = translated(|request| {
            request.parent = urn("parent");
            request.custom_timeouts.get_or_insert_default().read = "1m".into();
            request.env_var_mappings.insert("A".into(), "B".into());
            request.state_migrations = vec![proto::Callback::default()];
        });
        let text = goal.refusal.unwrap().to_string();
        let named: Vec<_> = text.split('`').skip(1).step_by(2).collect();
        assert_eq!(named, ["customTimeouts.read", "envVarMappings", "stateMigrations"]);
        assert_eq!(goal.parent.unwrap().name(), "parent");
    }

    #[test]
    fn a_read_has_an_id_unless_that_is_unknown() {
        for (sent, id) in [("a", Some("a".to_owned())), (value::UNKNOWN, None), ("", None)] {
            let (r#type, id_sent) = ("a:b:C".into(), sent.into());
            let read = proto::ReadResourceRequest { r#type, id: id_sent, ..Default::default() };
            assert_eq!(translate(read.into()).sort, Sort::Read { id });
        }
    }

    #[test]
    fn a_registered_stack_reference_is_a_read() {
        let goal = translated(|request| {
            (request.r#type, request.custom) = (STACK_REFERENCE.into(), true);
            request.object = one("name", "prod");
        });
        assert_eq!(goal.sort, Sort::Read { id: Some("prod".into()) });
    }

    #[test]
    fn a_dependency_follows_the_value_that_a_transform_moves() {
        let mut declared = declared(|request| {
            request.object = one("from", "x");
            let urns = vec![urn("a")];
            request.property_dependencies.insert("from".into(), PropertyDependencies { urns });
        });
        declared.embed_sources().unwrap();
        let seen = declared.to_transform().unwrap().properties.unwrap();
        let mut seen = prost_types::Struct::decode(&seen.encode_to_vec()[..]).unwrap();
        let moved = seen.fields.remove("from").unwrap();
        seen.fields.insert("to".into(), moved);
        let properties = Struct::decode(&seen.encode_to_vec()[..]).ok();
        declared.apply(TransformResponse { properties, options: None });

        let goal = translate(declared);
        assert_eq!(Value::Object(goal.inputs), json!({"to": "x"}).into());
        assert_eq!(goal.sources, [("to".into(), vec![urn("a").parse().unwrap()])].into());
    }

    #[test]
    fn a_transform_that_echoes_false_leaves_the_order_of_replacement_to_the_provider() {
        for (before, after) in [(false, None), (true, Some(false))] {
            let mut declared = declared(|request| request.delete_before_replace = before);
            let delete_before_replace = Some(false);
            let options = TransformResourceOptions { delete_before_replace, ..Default::default() };
            declared.apply(TransformResponse { properties: None, options: Some(options) });
            assert_eq!(translate(declared).options.delete_before_replace, after);
        }
    }
}
