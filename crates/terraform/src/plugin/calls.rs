//! The protocol's calls, in plumb's terms.

use std::sync::Arc;

use plumb_core::{
    Problem, Segment,
    provider::{Context, Failure},
};
use serde_json::Value as Json;

use super::{
    process::Process,
    proto::{self, Diagnostic, Packed, diagnostic::Severity, step::Selector},
};
use crate::{datum::Datum, proposal::propose, record::State, schema::Schema};

/// The release of Terraform whose part plumb plays. Providers put it in their user agent.
const TERRAFORM_VERSION: &str = "1.11.0";

macro_rules! rpc {
    ($session:ident.$method:ident($request:expr)) => {{
        let request = $request;
        $session.process.call(|mut client| async move { client.$method(request).await }).await?
    }};
}

/// The calls about one type.
pub(crate) struct Session<'a> {
    pub process: Arc<Process>,
    pub schema: Arc<Schema>,
    /// Who hears the provider's warnings.
    pub cx: Option<&'a Context>,
}

/// A provider's plan.
pub(crate) struct Planned {
    pub state: State,
    /// Where a change would need a replacement. Not all of them change.
    pub fixed: Vec<Vec<Segment>>,
}

impl Session<'_> {
    pub(super) async fn configure(&self, config: &Datum) -> Result<(), Failure> {
        let answer = rpc!(self.prepare_provider_config(proto::Settings { config: pack(config) }));
        self.judge(&answer.diagnostics, "rejects its settings")?;
        let terraform_version = TERRAFORM_VERSION.into();
        let request = proto::ConfigureRequest { terraform_version, config: pack(config) };
        Ok(self.judge(&rpc!(self.configure(request)).diagnostics, "cannot be set up")?)
    }

    pub(crate) async fn validate(&self, config: &Datum) -> Result<(), Failure> {
        let answer = rpc!(self.validate_resource_type_config(proto::ValidateRequest {
            type_name: self.schema.name.into(),
            config: pack(config),
            client_capabilities: Some(proto::Capabilities { write_only_attributes_allowed: true }),
        }));
        Ok(self.judge(&answer.diagnostics, "rejects the inputs")?)
    }

    /// A stored state, as the present schema has it.
    pub(crate) async fn upgrade(&self, version: i64, state: &Json) -> Result<Datum, Failure> {
        let answer = rpc!(self.upgrade_resource_state(proto::UpgradeRequest {
            type_name: self.schema.name.into(),
            version,
            raw_state: Some(proto::RawState { json: state.to_string().into_bytes() }),
        }));
        self.judge(&answer.diagnostics, "cannot use its recorded state")?;
        self.unpack(answer.upgraded_state)
    }

    /// `None` if the object is gone.
    pub(crate) async fn read(&self, state: &State) -> Result<Option<State>, Failure> {
        let answer = rpc!(self.read_resource(proto::ReadRequest {
            type_name: self.schema.name.into(),
            current_state: pack(&state.value),
            private: state.private.clone(),
        }));
        self.judge(&answer.diagnostics, "cannot read it")?;
        let value = self.unpack(answer.new_state)?;
        Ok((!value.is_null()).then_some(State { value, private: answer.private }))
    }

    /// `prior` is null for a creation.
    pub(crate) async fn plan(&self, prior: &State, config: &Datum) -> Result<Planned, Failure> {
        let answer = rpc!(self.plan_resource_change(proto::PlanRequest {
            type_name: self.schema.name.into(),
            prior_state: pack(&prior.value),
            proposed_new_state: pack(&propose(&self.schema.root, &prior.value, config)),
            config: pack(config),
            prior_private: prior.private.clone(),
        }));
        self.judge(&answer.diagnostics, "cannot plan it")?;
        let value = self.unpack(answer.planned_state)?;
        let fixed = answer.requires_replace.iter().map(steps).collect();
        Ok(Planned { state: State { value, private: answer.planned_private }, fixed })
    }

    /// Makes a write. Even one that fails may leave a state. `what` is the error's last words.
    pub(crate) async fn apply(
        &self,
        prior: &Datum,
        planned: State,
        config: &Datum,
        what: &str,
    ) -> Result<(State, Result<(), Problem>), Failure> {
        let answer = rpc!(self.apply_resource_change(proto::ApplyRequest {
            type_name: self.schema.name.into(),
            prior_state: pack(prior),
            planned_state: pack(&planned.value),
            config: pack(config),
            planned_private: planned.private,
        }));
        let value = self.unpack(answer.new_state)?.to_json().into();
        Ok((State { value, private: answer.private }, self.judge(&answer.diagnostics, what)))
    }

    /// A state that is enough to read the object with this id, whether or not there is one.
    pub(crate) async fn import(&self, id: &str) -> Result<Option<State>, Failure> {
        let request = proto::ImportRequest { type_name: self.schema.name.into(), id: id.into() };
        let answer = rpc!(self.import_resource_state(request));
        self.judge(&answer.diagnostics, "cannot import it")?;
        // An alias such as `aws_alb` answers under its other name.
        let mut found = answer.imported_resources;
        found.sort_by_key(|it| it.type_name != self.schema.name);
        let Some(stub) = found.into_iter().next() else { return Ok(None) };
        Ok(Some(State { value: self.unpack(stub.state)?, private: stub.private }))
    }

    /// Calls a function. The inner error is the function's own.
    pub(crate) async fn query(&self, config: &Datum) -> Result<Result<Datum, Problem>, Failure> {
        let query = proto::Query { type_name: self.schema.name.into(), config: pack(config) };
        let verdict = rpc!(self.validate_data_source_config(query.clone()));
        if let Err(problem) = self.judge(&verdict.diagnostics, "rejects the arguments") {
            return Ok(Err(problem));
        }
        let answer = rpc!(self.read_data_source(query));
        match self.judge(&answer.diagnostics, "cannot answer") {
            Ok(()) => self.unpack(answer.state).map(Ok),
            Err(problem) => Ok(Err(problem)),
        }
    }

    fn unpack(&self, packed: Option<Packed>) -> Result<Datum, Failure> {
        let Some(packed) = packed.filter(|it| !it.msgpack.is_empty()) else {
            return Ok(Datum::Null);
        };
        let mut datum = Datum::from_msgpack(&packed.msgpack).ok_or_else(|| {
            let package = self.schema.package;
            Failure::Unsure(Problem::new(format!("the {package} provider's answer is malformed")))
        })?;
        self.schema.root.read_numbers(&mut datum);
        Ok(datum)
    }

    /// Passes warnings on, and makes one problem of the errors: "the aws provider `what`".
    fn judge(&self, diagnostics: &[Diagnostic], what: &str) -> Result<(), Problem> {
        let mut problem = Problem::new(format!("the {} provider {what}", self.schema.package));
        for diagnostic in diagnostics {
            let text = describe(&self.schema, diagnostic);
            match diagnostic.severity() {
                Severity::Warning => self.cx.into_iter().for_each(|cx| cx.warn(text.clone())),
                _ if problem.details.contains(&text) => {}
                _ => problem.details.push(text),
            }
        }
        if problem.details.is_empty() { Ok(()) } else { Err(problem) }
    }
}

fn describe(schema: &Schema, diagnostic: &Diagnostic) -> String {
    let path = diagnostic.attribute.as_ref().map(|it| schema.path(&steps(it)));
    let path = path.filter(|it| !it.0.is_empty()).map(|it| format!("`{it}`"));
    let (summary, detail) = (diagnostic.summary.trim(), diagnostic.detail.trim());
    let parts = [path.as_deref().unwrap_or_default(), summary, detail];
    parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(": ")
}

fn steps(path: &proto::Path) -> Vec<Segment> {
    let step = |it: &proto::Step| match it.selector.clone()? {
        Selector::AttributeName(key) | Selector::ElementKeyString(key) => Some(Segment::Key(key)),
        Selector::ElementKeyInt(index) => index.try_into().ok().map(Segment::Index),
    };
    path.steps.iter().map_while(step).collect()
}

fn pack(datum: &Datum) -> Option<Packed> {
    Some(Packed { msgpack: datum.to_msgpack() })
}
