//! Answers the messages of one run's templates, and takes notes.

use std::{collections::BTreeMap, sync::Mutex};

use jiff::Timestamp;
use plumb_core::{digest, lock, provider::Failure};
use serde_json::{Value as Json, json};

use super::{
    Facts, Pass, Question, Script,
    functions::{self, Function, Parameter},
    is_present, rewrite,
};
use crate::{
    ObjectId,
    chance::{self, Call, Draw},
};

pub(super) struct Oracle<'a> {
    facts: &'a Facts<'a>,
    script: &'a Script,
    now: Timestamp,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    /// The template files under way. A file that another includes, for a checksum, repeats its own
    /// calls, and so gets the same values.
    frames: Vec<Frame>,
    outside: Frame,
    draws: Vec<Draw>,
    /// The one whose value helm is drawing.
    open: Option<Draw>,
    asked: BTreeMap<Question, bool>,
    lacks_key: bool,
    failure: Option<Failure>,
}

#[derive(Default)]
struct Frame {
    file: String,
    calls: Vec<Call>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(facts: &'a Facts<'a>, script: &'a Script, now: Timestamp) -> Self {
        Self { facts, script, now, notes: Mutex::default() }
    }

    /// The run's result, but for its documents.
    pub(super) fn finish(&self) -> Result<Pass, Failure> {
        let Notes { draws, asked, lacks_key, failure, .. } =
            std::mem::take(&mut *lock(&self.notes));
        failure.map_or(Ok(Pass { draws, asked, lacks_key, ..Pass::default() }), Err)
    }

    pub(super) async fn ask(&self, question: Question) -> Result<Json, Failure> {
        let answer = match &question {
            Question::Has(_) if self.script.hidden.contains(&question) => false.into(),
            _ if self.script.hidden.contains(&question) => json!({}),
            _ => self.tell(&question).await?,
        };
        lock(&self.notes).asked.insert(question, is_present(&answer));
        Ok(answer)
    }

    /// An answer that the render need not depend on.
    pub(super) async fn tell(&self, question: &Question) -> Result<Json, Failure> {
        let answer = self.facts.answer(question, &self.script.promised).await;
        answer.inspect_err(|failure| lock(&self.notes).failure = Some(failure.clone()))
    }

    /// `None` if the message is malformed, or the cluster has failed.
    pub(super) async fn reply(&self, message: &[Json]) -> Option<Json> {
        let [name, place, arguments @ ..] = message else { return None };
        let (name, place) = (name.as_str()?, place.as_str()?);
        if let Some(function) = functions::named(name) {
            return Some(json!(self.recall(function, place, arguments).as_slice()));
        }
        let texts: Vec<_> = arguments.iter().map(Json::as_str).collect::<Option<_>>()?;
        match (name, &texts[..]) {
            ("has", [api]) => self.ask(Question::Has((*api).into())).await.ok(),
            ("lookup", &[a, b, c, d]) => {
                let [api_version, kind, namespace, name] = [a, b, c, d].map(String::from);
                self.ask(Question::Lookup(ObjectId { api_version, kind, namespace, name }))
                    .await
                    .ok()
            }
            ("tpl", [text]) => {
                let rewritten = rewrite::rewrite(text);
                if rewritten.reads_apis {
                    self.ask(Question::Apis).await.ok()?;
                }
                Some(rewritten.text.into())
            }
            ("enter", [folder]) => {
                let frame = Frame { file: format!("{folder}/{place}"), calls: Vec::new() };
                lock(&self.notes).frames.push(frame);
                Some(self.script.revision.into())
            }
            ("leave", []) => lock(&self.notes).frames.pop().map(|_| true.into()),
            ("drew", [value]) => {
                let mut notes = lock(&self.notes);
                let draw = Draw { value: (*value).into(), ..notes.open.take()? };
                notes.draws.push(draw);
                Some(true.into())
            }
            _ => None,
        }
    }

    /// The value of this call, unless helm is to draw one.
    fn recall(&self, function: &Function, place: &str, arguments: &[Json]) -> Option<String> {
        let notes = &mut *lock(&self.notes);
        let frame = notes.frames.last_mut().unwrap_or(&mut notes.outside);
        let mut call = Call {
            function: function.name.into(),
            arguments: digest(json!(arguments).to_string()),
            file: frame.file.clone(),
            place: place.into(),
            turn: 0,
        };
        call.turn = frame.calls.iter().filter(|earlier| earlier.repeats(&call)).count();
        frame.calls.push(call.clone());

        if let Some(drawn) = notes.draws.iter().find(|draw| draw.call == call) {
            return Some(drawn.value.clone());
        }
        let inherited = self.script.inherited.get(&notes.draws.len());
        let inherited = inherited.filter(|draw| draw.call.function == call.function);
        if let Some(kept) = inherited.or(self.script.draws.iter().find(|draw| draw.call == call)) {
            notes.draws.push(Draw { call, ..kept.clone() });
            return Some(kept.value.clone());
        }
        let argument =
            |wanted| arguments.get(function.parameters.iter().position(|it| *it == wanted)?);
        if argument(Parameter::Authority).is_some_and(|authority| authority["Key"] == "") {
            notes.lacks_key = true;
            return Some(json!({"Cert": "", "Key": ""}).to_string());
        }
        let due = argument(Parameter::Days).and_then(|days| chance::due(self.now, days.as_i64()?));
        notes.open = Some(Draw { call, value: String::new(), due, landings: Vec::new() });
        None
    }
}
