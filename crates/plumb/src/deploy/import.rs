//! What `import` takes over: from a list of resources to goals, and back to what to declare.

use std::{collections::BTreeMap, path::PathBuf};

use plumb_core::{
    Monitor, Problem, ProjectName, StackName, Urn, Value,
    monitor::{Goal, Sort},
};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

use crate::display::Model;

pub(crate) struct Imports {
    pub(crate) list: List,
    pub(crate) protect: bool,
    pub(crate) declarations: Destination,
}

/// Where the user is told what the program must declare.
pub(crate) enum Destination {
    Nowhere,
    Screen,
    File(PathBuf),
}

/// Pulumi's import file.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct List {
    /// Names for resources that the stack already has.
    pub(crate) name_table: Option<BTreeMap<String, Urn>>,
    pub(crate) resources: Vec<Wanted>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Wanted {
    #[serde(rename = "type")]
    pub(crate) token: String,
    pub(crate) name: String,
    pub(crate) id: Option<String>,
    pub(crate) logical_name: Option<String>,
    pub(crate) parent: Option<String>,
    pub(crate) provider: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) plugin_download_url: Option<String>,
    #[serde(default)]
    pub(crate) component: bool,
}

/// The goals of an import with their URNs: the stack's own first, and parents before children.
#[derive(Debug)]
pub(super) struct Goals(Vec<(Urn, Goal)>);

impl Imports {
    pub(super) fn goals(&self, project: &ProjectName, stack: &StackName) -> Result<Goals, Problem> {
        if self.list.resources.is_empty() {
            return Err(Problem::new("the import file lists no resources"));
        }
        let named = |goal: Goal| {
            let (stack, project) = (stack.as_str(), project.as_str());
            (Urn::new(stack, project, goal.parent.as_ref(), &goal.token, &goal.name), goal)
        };
        let name = format!("{project}-{stack}");
        let root = named(Goal::new(plumb_core::STACK_TYPE.parse()?, name, Sort::Component));
        let mut names = self.list.name_table.clone().unwrap_or_default();
        let mut goals = vec![root.clone()];
        for wanted in &self.list.resources {
            let mut goal = wanted.goal(&names, &root.0).map_err(|problem| Problem {
                message: format!("cannot import `{}`: {}", wanted.name, problem.message),
                ..problem
            })?;
            goal.options.protect = Some(self.protect);
            let (urn, goal) = named(goal);
            names.entry(wanted.name.clone()).or_insert(urn.clone());
            goals.push((urn, goal));
        }
        Ok(Goals(goals))
    }
}

impl Wanted {
    fn goal(&self, names: &BTreeMap<String, Urn>, root: &Urn) -> Result<Goal, Problem> {
        let find = |name: &String| {
            names.get(name).cloned().or_else(|| name.parse().ok()).ok_or_else(|| {
                Problem::new(format!("`{name}` names no resource"))
                    .hint("give a URN, a key of `nameTable`, or a name from earlier in the file")
            })
        };
        let id = self.id.clone().filter(|id| !id.is_empty());
        let sort = match (self.component, &id) {
            (true, None) => Sort::Component,
            (false, Some(_)) => Sort::Custom,
            (true, Some(_)) => return Err(Problem::new("a component has no id")),
            (false, None) => return Err(Problem::new("its id is missing")),
        };
        let name = self.logical_name.as_ref().filter(|it| !it.is_empty()).unwrap_or(&self.name);
        if name.is_empty() {
            return Err(Problem::new("its name is empty"));
        }
        let mut goal = Goal::new(self.token.parse()?, name, sort);
        if goal.token.provided_package().is_some() {
            return Err(Problem::unsupported("importing a provider"));
        }
        goal.parent = Some(self.parent.as_ref().map_or(Ok(root.clone()), find)?);
        goal.provider = self.provider.as_ref().map(find).transpose()?;
        goal.package.version = self.version.clone();
        goal.package.download_url = self.plugin_download_url.clone();
        goal.options.import = id;
        Ok(goal)
    }
}

impl Goals {
    /// Stands in for a program. The monitor reports each failure.
    pub(super) async fn register(&self, monitor: &(impl Monitor + Clone + 'static)) {
        let (mut tasks, mut under_way) = (JoinSet::new(), std::collections::HashSet::new());
        for (urn, goal) in &self.0 {
            if goal.parent.as_ref().is_some_and(|parent| under_way.contains(parent)) {
                std::mem::take(&mut tasks).join_all().await;
                under_way.clear();
            }
            let (monitor, goal) = (monitor.clone(), goal.clone());
            tasks.spawn(async move { monitor.register(goal).await });
            under_way.insert(urn);
        }
        tasks.join_all().await;
    }

    /// What the program must declare for the next update to leave the resources as they are.
    pub(super) fn declarations(&self, model: &Model) -> Json {
        let inputs = model.new_inputs();
        let declaration = |(urn, goal): &(Urn, Goal)| {
            let mut options = json!({"protect": goal.options.protect});
            let parent = goal.parent.as_ref().filter(|parent| !parent.is_root());
            for (key, urn) in [("parent", parent), ("provider", goal.provider.as_ref())] {
                if let Some(urn) = urn {
                    options[key] = json!(urn);
                }
            }
            let inputs = inputs.get(urn).map(|it| (*it).clone()).unwrap_or_default();
            let inputs = Value::Object(inputs).to_masked_json();
            json!({"type": goal.token.as_str(), "name": goal.name, "inputs": inputs, "options": options})
        };
        self.0.iter().skip(1).map(declaration).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn goals(resources: Json) -> Result<Goals, Problem> {
        let table = json!({"east": "urn:pulumi:dev::shop::pulumi:providers:a::east"});
        let list = serde_json::from_value(json!({"nameTable": table, "resources": resources}));
        Imports { list: list.unwrap(), protect: true, declarations: Destination::Nowhere }
            .goals(&"shop".parse()?, &"dev".parse()?)
    }

    #[test]
    fn names_come_from_the_table_and_from_earlier_resources() {
        let Goals(goals) = goals(json!([
            {"type": "my:app:App", "name": "app", "component": true},
            {"type": "a:b:C", "name": "c", "logicalName": "see", "id": "7", "parent": "app", "provider": "east"},
        ]))
        .unwrap();
        let (urn, goal) = &goals[2];
        assert_eq!(urn.as_str(), "urn:pulumi:dev::shop::my:app:App$a:b:C::see");
        assert_eq!(goal.provider.as_ref().unwrap().name(), "east");
        assert_eq!((goal.options.import.as_deref(), goal.options.protect), (Some("7"), Some(true)));
    }

    #[test]
    fn a_faulty_entry_is_named() {
        for (entry, complaint) in [
            (json!({"type": "a:b:C", "name": "c"}), "its id is missing"),
            (
                json!({"type": "a:b:C", "name": "c", "id": "1", "parent": "c"}),
                "`c` names no resource",
            ),
            (
                json!({"type": "a:b:C", "name": "c", "id": "1", "component": true}),
                "a component has no id",
            ),
        ] {
            let message = goals(json!([entry])).unwrap_err().message;
            assert_eq!(message, format!("cannot import `c`: {complaint}"));
        }
    }
}
