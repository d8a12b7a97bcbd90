//! A plugin's functions, its components and their methods.

use std::{collections::BTreeMap, time::Duration};

use plumb_core::{
    Map, Problem, Value,
    hook::Bindings,
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sort, Sources},
    provider::ProviderRef,
};

use super::{
    connection::{Connection, Line},
    failure::{Error, explanation, faults},
    process::rpc,
};
use crate::{
    launch::ORGANIZATION,
    wire::{
        options::alias_on_wire,
        proto::{self, call_request, construct_request},
        text::{sources_on_wire, text, texts},
        value::{Struct, decode_with_sources, encode_one},
    },
};

/// Calls a function or a method. With unknown settings its result is empty.
pub(super) async fn invoke(
    connection: &Connection,
    invocation: &Invocation,
) -> Result<Returned, Problem> {
    let Some(line) = connection.line().await? else { return Ok(Map::new().into()) };
    let (process, launch) = (line.process, &connection.setting.launch);
    let (tok, args) = (invocation.token.to_string(), line.encode(&invocation.args));
    let answer = if let Some(method) = &invocation.method {
        refuse_secrets(connection, line, &invocation.args)?;
        let request = proto::CallRequest {
            tok,
            args,
            arg_dependencies: sources_on_wire(&method.sources, |urns| {
                call_request::ArgumentDependencies { urns }
            }),
            project: launch.project.to_string(),
            stack: launch.stack.to_string(),
            organization: ORGANIZATION.to_owned(),
            config: launch.config_on_wire(),
            config_secret_keys: launch.secret_keys_on_wire(),
            dry_run: launch.dry_run,
            parallel: launch.parallel_on_wire(),
            monitor_endpoint: method.monitor.clone(),
            accepts_output_values: true,
        };
        rpc!(process.call(request)).map(|it| {
            let sources = it.return_dependencies.into_iter().map(|(key, it)| (key, it.urns));
            (it.r#return, sources.collect(), it.failures)
        })
    } else {
        let answer = rpc!(process.invoke(proto::InvokeRequest { tok, args }));
        answer.map(|it| (it.r#return, Vec::new(), it.failures))
    };
    match answer {
        Ok((values, sources, failures)) if failures.is_empty() => {
            let (mut values, sources) = heard(values, sources)?;
            plumb_core::carry_secrecy(&invocation.args, &mut values);
            Ok(Returned::Values(values, sources))
        }
        Ok((.., failures)) => Ok(Returned::Error(faults(&failures).join("\n"))),
        Err(Error::Refused(status)) => Ok(Returned::Error(explanation(&status).join("\n"))),
        Err(Error::NotSent(problem) | Error::Lost(problem)) => Err(problem),
    }
}

/// Has the plugin register a component and its children.
pub(super) async fn construct(
    connection: &Connection,
    goal: &Goal,
    providers: &BTreeMap<String, ProviderRef>,
) -> Result<Option<Registration>, Problem> {
    let Sort::Remote { monitor } = &goal.sort else {
        return Err(Problem::new(format!("`{}` is not a remote component", goal.token)));
    };
    let Some(line) = connection.line().await? else { return Ok(None) };
    refuse_secrets(connection, line, &goal.inputs)?;
    let (process, launch, options) = (line.process, &connection.setting.launch, &goal.options);
    let reference = |(package, it): (&String, &ProviderRef)| {
        (package.clone(), format!("{}::{}", it.urn, it.id))
    };
    let duration = |it: Option<Duration>| it.map(|it| format!("{}s", it.as_secs_f64()));
    let trigger = Some(&options.replacement_trigger).filter(|it| **it != Value::Null);
    let request = proto::ConstructRequest {
        project: launch.project.to_string(),
        stack: launch.stack.to_string(),
        organization: ORGANIZATION.to_owned(),
        config: launch.config_on_wire(),
        config_secret_keys: launch.secret_keys_on_wire(),
        dry_run: launch.dry_run,
        parallel: launch.parallel_on_wire(),
        monitor_endpoint: monitor.clone(),
        accepts_output_values: true,
        r#type: goal.token.to_string(),
        name: goal.name.clone(),
        parent: text(&goal.parent),
        inputs: line.encode(&goal.inputs),
        input_dependencies: sources_on_wire(&goal.sources, |urns| {
            construct_request::PropertyDependencies { urns }
        }),
        dependencies: texts(&goal.dependencies),
        providers: providers.iter().map(reference).collect(),
        aliases: options.aliases.iter().map(alias_on_wire).collect(),
        protect: options.protect,
        additional_secret_outputs: options.secret_outputs.clone(),
        custom_timeouts: (options.timeouts != Default::default()).then(|| {
            construct_request::CustomTimeouts {
                create: text(&duration(options.timeouts.create)),
                update: text(&duration(options.timeouts.update)),
                delete: text(&duration(options.timeouts.delete)),
            }
        }),
        deleted_with: text(&options.deleted_with),
        delete_before_replace: options.delete_before_replace,
        ignore_changes: texts(&options.ignore_changes),
        replace_on_changes: texts(&options.replace_on_changes),
        retain_on_delete: options.retain_on_delete,
        resource_hooks: (options.hooks != Bindings::default()).then(|| hooks(&options.hooks)),
        replace_with: texts(&options.replace_with),
        replacement_trigger: trigger.map(|it| encode_one(it, line.can.accepts)),
    };
    let answer = rpc!(process.construct(request)).map_err(connection.cannot("build it"))?;
    let sources = answer.state_dependencies.into_iter().map(|(key, it)| (key, it.urns));
    let (outputs, sources) = heard(answer.state, sources.collect())?;
    let state = Some(ResourceState { id: None, outputs: outputs.into(), sources });
    Ok(Some(Registration { urn: answer.urn.parse()?, state }))
}

/// What a component's code is given in clear would reach its children's records in clear.
fn refuse_secrets(connection: &Connection, line: Line<'_>, given: &Map) -> Result<(), Problem> {
    match given.iter().find(|(_, value)| value.contains_secret()) {
        Some((key, _)) if !line.can.accepts.secrets => Err(Problem::new(format!(
            "`{key}` is secret, and the components of the {} plugin cannot keep secrets",
            connection.package
        ))
        .hint("use a version of the plugin that accepts secrets")),
        _ => Ok(()),
    }
}

/// An answer's values, with the sources that are `listed` beside them and those inside them.
fn heard(
    values: Option<Struct>,
    listed: Vec<(String, Vec<String>)>,
) -> Result<(Map, Sources), Problem> {
    let (values, mut sources) = decode_with_sources(values)?;
    for (key, urns) in listed {
        let known = sources.entry(key).or_default();
        known.extend(urns.iter().map(|urn| urn.parse()).collect::<Result<Vec<_>, _>>()?);
        known.sort();
        known.dedup();
    }
    Ok((values, sources))
}

fn hooks(bindings: &Bindings) -> construct_request::ResourceHooksBinding {
    construct_request::ResourceHooksBinding {
        before_create: bindings.before_create.clone(),
        after_create: bindings.after_create.clone(),
        before_update: bindings.before_update.clone(),
        after_update: bindings.after_update.clone(),
        before_delete: bindings.before_delete.clone(),
        after_delete: bindings.after_delete.clone(),
        on_error: bindings.on_error.clone(),
    }
}
