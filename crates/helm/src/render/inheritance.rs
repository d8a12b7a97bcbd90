//! A chart's first render under plumb, where another tool has installed it before.

use futures::future::join_all;
use plumb_core::provider::Failure;
use serde_json::Value as Json;

use super::{
    remark::remark,
    settle::{Settled, Settler},
};
use crate::{
    Document, ObjectId, chance,
    document::{self, Field},
    encoding::decoded,
    template::{Carried, Pass, Question, Script, is_present},
};

impl Settler<'_> {
    /// Gives a fresh render the generated values of its objects in the cluster, if there are any.
    pub(super) async fn inherit(
        &self,
        fresh: Settled,
    ) -> Result<(Settled, Option<String>), Failure> {
        let (home, landings) =
            (self.request.home, fresh.pass.draws.iter().flat_map(|it| &it.landings));
        let holders: Vec<_> = landings.map(|landing| landing.field.object.clone()).collect();
        let is_first = !holders.is_empty() && self.live(holders).await.is_empty();
        if fresh.pass.draws.is_empty() || is_first {
            return Ok((fresh, None));
        }
        let other =
            self.template.run(&Script { draws: Vec::new(), ..fresh.script.clone() }).await?;
        let [rendered, other] =
            [&fresh.pass, &other].map(|it| document::fields(&it.documents, home));
        let volatile: Vec<_> =
            rendered.keys().filter(|it| other.get(it) != rendered.get(it)).collect();
        let objects = volatile.iter().copied().chain(rendered.keys().filter(|it| it.is_data()));
        let live = self.live(objects.map(|field| field.object.clone()).collect()).await;
        let live = document::fields(&live, home);

        let is_edited = |field: &Field| {
            field.is_data() && !volatile.contains(&field) && live.get(field) != rendered.get(field)
        };
        let mut inherited = chance::recover(&fresh.pass.draws, &rendered, &live);
        // A hash may be of a password that has been set to another since.
        inherited.retain(|_, draw| {
            let beside =
                |it: &&Field| draw.landings.iter().any(|own| own.field.object == it.object);
            let is_hash = draw.call.has_inputs() && !draw.call.function.starts_with("gen");
            !(is_hash && rendered.keys().filter(beside).any(is_edited))
        });
        let values: Vec<_> = inherited.values().map(|draw| draw.value.clone()).collect();
        let draws = self.template.run(&Script { inherited, ..fresh.script.clone() }).await?.draws;
        let mut settled =
            self.settle(&draws, Script { draws: draws.clone(), ..fresh.script.clone() }).await?;

        let carried = carry(&settled.pass, &values, &volatile, &live, home);
        let count = carried.len();
        if count > 0 {
            let script = Script { carried, ..settled.script.clone() };
            settled = self.settle(&settled.script.draws, script).await?;
        }
        let taken = settled.pass.draws.iter().filter(|draw| values.contains(&draw.value));
        let fields =
            (count > 0).then(|| format!("fields that stay as they are in the cluster: {count}"));
        let remarks = [remark("took from the cluster", taken), fields];
        Ok((settled, remarks.into_iter().flatten().reduce(|a, b| format!("{a}\n{b}"))))
    }

    /// Those of these objects that exist and can be read, with a Secret's data in both its forms.
    async fn live(&self, mut ids: Vec<ObjectId>) -> Vec<Document> {
        ids.sort();
        ids.dedup();
        let questions: Vec<_> = ids.into_iter().map(Question::Lookup).collect();
        let answers = join_all(questions.iter().map(|it| self.facts.answer(it, &[]))).await;
        let document = |mut object: Json| {
            if let Some(data) = object["data"].as_object().filter(|_| object["kind"] == "Secret") {
                let decode = |it: &Json| decoded(it.as_str()?);
                let texts = data.iter().filter_map(|(key, it)| Some((key, decode(it)?)));
                object["stringData"] = texts.collect();
            }
            Document { source: String::new(), from_crds: false, object }
        };
        answers.into_iter().flatten().filter(is_present).map(document).collect()
    }
}

/// The volatile fields whose draws could not be read back, such as checksums and dates.
fn carry(
    pass: &Pass,
    inherited: &[String],
    volatile: &[&Field],
    live: &std::collections::BTreeMap<Field, &Json>,
    home: &str,
) -> Vec<Carried> {
    let rendered = document::fields(&pass.documents, home);
    // A field with an inherited value differs for real, and a certificate belongs to its set.
    let is_known = |field: &Field| {
        let known =
            pass.draws.iter().filter(|it| inherited.contains(&it.value) || it.call.has_inputs());
        known.flat_map(|draw| &draw.landings).any(|landing| landing.field == *field)
    };
    let differs = |field: &&Field| live.get(field) != rendered.get(field);
    let is_opaque = |field: &&Field| volatile.contains(field) && !is_known(field);
    let is_edited =
        rendered.keys().filter(differs).any(|field| field.is_data() && !is_opaque(&field));
    // A checksum must move if any data does.
    let carried =
        rendered.keys().filter(differs).filter(is_opaque).filter(|it| it.is_data() || !is_edited);
    let carried = carried.filter_map(|field| {
        let (rendered, kept) = (rendered[field].clone(), Json::clone(live.get(field)?));
        Some(Carried { field: field.clone(), rendered, kept })
    });
    carried.collect()
}
