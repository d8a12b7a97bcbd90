//! Runs the program's hooks around steps.

use std::{collections::HashMap, sync::Mutex};

use plumb_core::{
    Problem,
    event::Op,
    hook::{Hook, HookCall},
    lock,
};
use plumb_state::Record;

use crate::task::{Stop, Task};

/// How often error hooks may have one write tried again.
const MAX_RETRIES: usize = 100;

#[derive(Default)]
pub(crate) struct Hooks(Mutex<HashMap<String, Hook>>);

impl Hooks {
    pub(crate) fn register(&self, hook: Hook) {
        lock(&self.0).insert(hook.name.clone(), hook);
    }

    pub(crate) fn get(&self, name: &str) -> Result<Hook, Problem> {
        lock(&self.0).get(name).cloned().ok_or_else(|| {
            Problem::new(format!("the hook `{name}` was not registered"))
                .hint("keep the hook in the program until its resources are gone")
                .hint("to give a destroy the program's hooks, add `--run-program`")
        })
    }
}

/// What hooks are told of a write to the `old` record, or of a creation.
pub(crate) fn call(task: &Task<'_>, op: Op, old: Option<&Record>) -> HookCall {
    let state = old.and_then(Record::state);
    HookCall {
        urn: task.urn().clone(),
        id: state.as_ref().and_then(|state| state.id.clone()),
        op,
        old_inputs: old.and_then(Record::inputs).cloned(),
        old_outputs: state.map(|state| state.outputs),
        new_inputs: None,
        new_outputs: None,
        errors: Vec::new(),
    }
}

/// Runs the named hooks in order. Returns whether any asked for another try.
pub(crate) async fn run(task: &Task<'_>, names: &[String], call: &HookCall) -> Result<bool, Stop> {
    task.keeps_to_plan()?;
    let mut retry = false;
    for name in names {
        let hook = task.run.hooks.get(name)?;
        if task.run.is_preview() && !hook.in_preview {
            continue;
        }
        task.step_aside();
        let stop = if call.new_outputs.is_some() { Stop::Unfinished } else { Stop::Skipped };
        match task.unless_halted(hook.code.run(call), stop).await? {
            Ok(asked) => retry |= asked,
            Err(problem) => {
                let message = format!("the hook `{name}` failed: {}", problem.message);
                if !hook.ignore_errors {
                    return Err(Problem { message, ..problem }.into());
                }
                task.cx.warn(message);
            }
        }
    }
    Ok(retry)
}

/// Makes a write, and again for as long as its failure is certain and an error hook asks for it.
///
/// `write` is told whether it has been tried before.
pub(crate) async fn retrying<T, F>(
    task: &Task<'_>,
    names: &[String],
    mut call: HookCall,
    write: impl Fn(bool) -> F,
) -> Result<T, Stop>
where
    F: Future<Output = Result<T, Stop>>,
{
    loop {
        match write(!call.errors.is_empty()).await {
            Err(Stop::Failed(problem)) if call.errors.len() < MAX_RETRIES => {
                call.errors.insert(0, problem.to_string());
                match run(task, names, &call).await {
                    Ok(true) => {}
                    Err(Stop::Failed(of_hook)) => {
                        return Err(problem.detail(of_hook.message).into());
                    }
                    _ => return Err(problem.into()),
                }
            }
            other => return other,
        }
    }
}
