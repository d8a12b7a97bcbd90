//! A workshop with a make-believe AWS behind it, which remembers one run in the next.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use plumb_core::{
    Event, Events, Map, Problem, Secret, Urn, Value,
    components::{Built, Components as _, Setback, Workshop},
    event::{Role, Subject},
    monitor::{Goal, Invocation, Registration, ResourceState, Returned, Sort},
    provider::{Context, Inventory, Memo, Memos, Object, ProviderRef, Recorded},
    special::{Reference, ReferenceId},
};
use serde_json::{Value as Json, json};

use super::cloud;
use crate::Library;

#[derive(Default)]
pub(super) struct Books {
    /// The inputs and outputs of what earlier runs have made.
    pub(super) records: BTreeMap<Urn, (Map, Map)>,
    pub(super) memos: BTreeMap<String, Secret<Arc<str>>>,
    states: BTreeMap<Urn, ResourceState>,
    /// Of the last component: its descendants, the functions that it called, and its warnings.
    pub(super) goals: Vec<(Urn, Goal)>,
    pub(super) calls: Vec<String>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Stack {
    books: Arc<Mutex<Books>>,
    pub(super) library: Library,
    /// In a preview, what has no record has no outputs.
    pub(super) preview: bool,
    /// Moves on what AWS calls the newest.
    pub(super) day: u32,
    /// The name of a child that fails.
    pub(super) failing: &'static str,
    pub(super) sdk: Option<String>,
}

struct Shop(Stack, Context);

fn urn(parent: Option<&Urn>, goal: &Goal) -> Urn {
    Urn::new("dev", "shop", parent, &goal.token, &goal.name)
}

impl Stack {
    pub(super) fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    /// In `inputs`, `?` is unknown, `!text` is secret, and `@name` refers to a resource.
    pub(super) fn values(&self, inputs: Json) -> Map {
        let mut inputs = Value::from(inputs);
        inputs.walk_mut(&mut |part| {
            let Value::String(text) = part.clone() else { return };
            if let Some(name) = text.strip_prefix('@') {
                let books = self.books();
                let named = books.states.iter().filter(|(urn, _)| urn.name() == name);
                let (urn, state) = named.min_by_key(|(urn, _)| urn.as_str().len()).unwrap();
                let id = state.id.clone().map_or(ReferenceId::None, ReferenceId::Known);
                *part =
                    Value::Reference(Box::new(Reference { urn: urn.clone(), id, version: None }));
            } else if let Some(secret) = text.strip_prefix('!') {
                *part = Value::from(secret).into_secret();
            } else if text == "?" {
                *part = Value::Unknown;
            }
        });
        inputs.as_object().unwrap().clone()
    }

    /// Declares a resource of the program's own.
    pub(super) fn with(self, token: &str, name: &str) -> Self {
        let goal = Goal::new(token.parse().unwrap(), name, Sort::Custom);
        let state = ResourceState::new(Some(name.into()), cloud::outputs(&goal));
        self.books().states.insert(urn(None, &goal), state);
        self
    }

    pub(super) fn build(&self, token: &str, name: &str, inputs: Json) -> Result<Built, String> {
        self.build_of(token, name, self.values(inputs))
    }

    pub(super) fn build_of(&self, token: &str, name: &str, inputs: Map) -> Result<Built, String> {
        let mut goal = Goal::new(token.parse().unwrap(), name, Sort::Component);
        (goal.inputs, goal.package.version) = (inputs, self.sdk.clone());
        let urn = urn(self.library.parent(&goal).as_ref(), &goal);
        let stack = self.clone();
        let events = Events::new(move |event| {
            if let Event::Diagnostic(it) = event {
                stack.books().warnings.push(it.message);
            }
        });
        let subject = Subject { serial: 0, urn: urn.clone(), parent: None, role: Role::Component };
        let this = Arc::new(self.clone());
        let cx = Context::new(subject.into(), events, this.clone(), this, 0, self.preview);
        let mut books = self.books();
        (books.goals, books.calls, books.warnings) = Default::default();
        drop(books);
        let built = futures::executor::block_on(self.library.build(&goal, &Shop(self.clone(), cx)));
        let built = built.map_err(|setback| match setback {
            Setback::Refused(problem) => problem.message,
            Setback::Child => "a child failed".into(),
        })?;
        self.books().states.insert(urn, ResourceState::new(None, built.outputs.clone()));
        Ok(built)
    }

    /// The last component's descendant whose URN ends so.
    pub(super) fn child(&self, end: &str) -> Goal {
        let books = self.books();
        let found = books.goals.iter().find(|(urn, _)| urn.as_str().ends_with(end));
        found.unwrap_or_else(|| panic!("no child {end}")).1.clone()
    }

    pub(super) fn inputs(&self, end: &str) -> Json {
        Value::Object(self.child(end).inputs).to_masked_json()
    }

    /// Changes a recorded input, as if another tool had written it.
    pub(super) fn edit_record(&self, end: &str, key: &str, value: impl Into<Value>) {
        let mut books = self.books();
        let found = books.records.iter_mut().find(|(urn, _)| urn.as_str().ends_with(end));
        found.unwrap().1.0.insert(key.into(), value.into());
    }

    /// The last component's descendants: the types and name of each, what it waits for, its inputs.
    pub(super) fn tree(&self) -> String {
        let rows = self.books().goals.clone().into_iter().map(|(urn, goal)| {
            let types = urn.as_str().split("::").nth(2).unwrap().split('$').skip(1);
            let types: Vec<_> = types.filter_map(|it| it.rsplit(':').next()).collect();
            let mut row = format!("{} {}\n", types.join(" > "), goal.name);
            if !goal.dependencies.is_empty() {
                let needs: Vec<_> = goal.dependencies.iter().map(Urn::name).collect();
                row += &format!("    after {}\n", needs.join(" "));
            }
            for (key, value) in &goal.inputs {
                row += &format!("    {key}: {:.200}\n", value.to_masked_json().to_string());
            }
            row
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort();
        rows.concat()
    }
}

#[async_trait]
impl Workshop for Shop {
    fn context(&self) -> &Context {
        &self.1
    }

    async fn register(&self, child: Goal) -> Registration {
        let urn = urn(child.parent.as_ref().or(Some(self.1.urn())), &child);
        // Lets its siblings begin.
        tokio::task::yield_now().await;
        let mut books = self.0.books();
        books.goals.push((urn.clone(), child.clone()));
        let exists = !self.0.preview || books.records.contains_key(&urn);
        let mut state = ResourceState::default();
        if child.name == self.0.failing {
            return Registration { urn, state: None };
        } else if exists && child.sort != Sort::Component {
            let outputs = cloud::outputs(&child);
            books.records.insert(urn.clone(), (child.inputs, outputs.clone()));
            state = ResourceState::new(Some(child.name), outputs);
        }
        books.states.insert(urn.clone(), state.clone());
        Registration { urn, state: Some(state) }
    }

    async fn register_outputs(&self, urn: Urn, outputs: Map) {
        self.0.books().states.insert(urn, ResourceState::new(None, outputs));
    }

    async fn invoke(&self, call: Invocation) -> Result<Returned, Problem> {
        let Some(args) = Value::Object(call.args).to_exposed_json() else {
            return Ok(Map::new().into());
        };
        let function = call.token.as_str().rsplit(':').next().unwrap();
        self.0.books().calls.push(function.into());
        Ok(match cloud::answer(function, &args, self.0.day) {
            Json::Null => Returned::Error("not found".into()),
            answer => self.0.values(json!(answer)).into(),
        })
    }

    fn provider(&self, _: &str) -> Option<Urn> {
        None
    }

    fn state_of(&self, urn: &Urn) -> Option<ResourceState> {
        self.0.books().states.get(urn).cloned()
    }

    fn recorded(&self, child: &Goal) -> Option<Object> {
        let urn = urn(child.parent.as_ref().or(Some(self.1.urn())), child);
        let (inputs, outputs) = self.0.books().records.get(&urn)?.clone();
        let (id, inputs, outputs) = (child.name.clone(), inputs.into(), outputs.into());
        Some(Object { id, identity: None, inputs, outputs, private: Map::new() })
    }
}

impl Memos for Stack {
    fn starting_with(&self, prefix: &str) -> Vec<Memo> {
        let memos =
            self.books().memos.clone().into_iter().filter(|(key, _)| key.starts_with(prefix));
        memos.map(|(key, text)| Memo { key, text, settled: false }).collect()
    }

    fn keep(&self, key: &str, text: Secret<Arc<str>>) {
        self.books().memos.insert(key.into(), text);
    }
}

impl Inventory for Stack {
    fn objects(&self, _: &dyn Fn(&Object) -> bool) -> Vec<Recorded> {
        Vec::new()
    }

    fn supplies(&self, _: &ProviderRef, _: &str) -> bool {
        false
    }
}
