//! Resource options.

use std::time::Duration;

use plumb_core::{
    PathPattern, Problem,
    hook::Bindings,
    monitor::{Alias, AliasParent, AliasSpec, Options, Timeouts},
};

use super::{
    duration,
    proto::{
        self, TransformResourceOptions,
        alias::spec::Parent,
        register_resource_request::{CustomTimeouts, ResourceHooksBinding},
    },
    text::{given, parse_given, text, urns},
    value,
};

/// Fills in the aliases first, so that a refused goal is still matched with its record.
pub(super) fn fill(options: &mut Options, sent: TransformResourceOptions) -> Result<(), Problem> {
    let aliases = sent.aliases.into_iter().filter_map(|it| it.alias);
    options.aliases = aliases.map(alias).collect::<Result<_, _>>()?;
    let trigger = sent.replacement_trigger.unwrap_or_default();
    *options = Options {
        secret_outputs: sent.additional_secret_outputs,
        timeouts: timeouts(&sent.custom_timeouts.unwrap_or_default())?,
        protect: sent.protect,
        retain_on_delete: sent.retain_on_delete,
        deleted_with: parse_given(&sent.deleted_with)?,
        delete_before_replace: sent.delete_before_replace,
        ignore_changes: paths("ignoreChanges", &sent.ignore_changes)?,
        replace_on_changes: paths("replaceOnChanges", &sent.replace_on_changes)?,
        replace_with: urns(&sent.replace_with)?,
        replacement_trigger: value::decode_one("replacementTrigger", &trigger)?,
        hide_diffs: paths("hideDiffs", &sent.hide_diff)?,
        import: given(sent.import),
        hooks: bindings(sent.hooks.unwrap_or_default()),
        aliases: std::mem::take(&mut options.aliases),
    };
    Ok(())
}

fn paths(option: &str, texts: &[String]) -> Result<Vec<PathPattern>, Problem> {
    let paths: Result<_, Problem> = texts.iter().map(|text| text.parse()).collect();
    paths.map_err(|it| Problem { message: format!("in `{option}`, {}", it.message), ..it })
}

fn bindings(sent: ResourceHooksBinding) -> Bindings {
    Bindings {
        before_create: sent.before_create,
        after_create: sent.after_create,
        before_update: sent.before_update,
        after_update: sent.after_update,
        before_delete: sent.before_delete,
        after_delete: sent.after_delete,
        on_error: sent.on_error,
    }
}

fn alias(alias: proto::alias::Alias) -> Result<Alias, Problem> {
    let spec = match alias {
        proto::alias::Alias::Urn(urn) => return urn.parse().map(Alias::Urn),
        proto::alias::Alias::Spec(spec) => spec,
    };
    let parent = match spec.parent {
        Some(Parent::NoParent(true)) => AliasParent::None,
        Some(Parent::ParentUrn(urn)) if !urn.is_empty() => AliasParent::Other(urn.parse()?),
        _ => AliasParent::Same,
    };
    Ok(Alias::Spec(AliasSpec {
        name: given(spec.name),
        token: parse_given(&spec.r#type)?,
        stack: given(spec.stack),
        project: given(spec.project),
        parent,
    }))
}

pub(crate) fn alias_on_wire(alias: &Alias) -> proto::Alias {
    let alias = match alias {
        Alias::Urn(urn) => proto::alias::Alias::Urn(urn.to_string()),
        Alias::Spec(spec) => proto::alias::Alias::Spec(proto::alias::Spec {
            name: text(&spec.name),
            r#type: text(&spec.token),
            stack: text(&spec.stack),
            project: text(&spec.project),
            parent: match &spec.parent {
                AliasParent::Same => None,
                AliasParent::None => Some(Parent::NoParent(true)),
                AliasParent::Other(urn) => Some(Parent::ParentUrn(urn.to_string())),
            },
        }),
    };
    proto::Alias { alias: Some(alias) }
}

fn timeouts(timeouts: &CustomTimeouts) -> Result<Timeouts, Problem> {
    let read = |step: &str, text: &str| match duration::parse(text) {
        // As in Pulumi, zero leaves the limit to the provider.
        Some(limit) => Ok(Some(limit).filter(|limit| *limit != Duration::ZERO)),
        None if text.is_empty() => Ok(None),
        None => Err(Problem::new(format!("`customTimeouts.{step}` is not a duration: `{text}`"))
            .hint("write it like `90s`, `5m` or `1h30m`")),
    };
    Ok(Timeouts {
        create: read("create", &timeouts.create)?,
        update: read("update", &timeouts.update)?,
        delete: read("delete", &timeouts.delete)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(name: &str) -> String {
        format!("urn:pulumi:dev::shop::a:b:C::{name}")
    }

    fn read(sent: TransformResourceOptions) -> Result<Options, String> {
        let mut options = Options::default();
        fill(&mut options, sent).map(|()| options).map_err(|problem| problem.message)
    }

    #[test]
    fn an_alias_keeps_its_parent_unless_it_names_another_or_none() {
        let cases = [
            (None, AliasParent::Same),
            (Some(Parent::ParentUrn(String::new())), AliasParent::Same),
            (Some(Parent::NoParent(false)), AliasParent::Same),
            (Some(Parent::NoParent(true)), AliasParent::None),
            (Some(Parent::ParentUrn(urn("p"))), AliasParent::Other(urn("p").parse().unwrap())),
        ];
        for (sent, parent) in cases {
            let spec = proto::alias::Spec { parent: sent, ..Default::default() };
            let meant = Alias::Spec(AliasSpec { parent, ..AliasSpec::default() });
            assert_eq!(alias(proto::alias::Alias::Spec(spec)), Ok(meant));
        }
    }

    #[test]
    fn timeouts_are_read_or_refused_by_name() {
        let with = |create: &str, delete: &str| {
            let (create, delete) = (create.to_owned(), delete.to_owned());
            let custom_timeouts = Some(CustomTimeouts { create, delete, ..Default::default() });
            read(TransformResourceOptions { custom_timeouts, ..Default::default() })
        };
        let meant = Timeouts { create: Some(Duration::from_secs(90)), ..Timeouts::default() };
        assert_eq!(with("1m30s", "0s").unwrap().timeouts, meant);
        let refusal = with("", "soon").unwrap_err();
        assert_eq!(refusal, "`customTimeouts.delete` is not a duration: `soon`");
    }

    #[test]
    fn a_malformed_path_is_refused_with_its_options_name() {
        let sent = TransformResourceOptions { hide_diff: vec!["a[".into()], ..Default::default() };
        assert_eq!(read(sent).unwrap_err(), "in `hideDiffs`, `a[` is not a property path");
    }
}
