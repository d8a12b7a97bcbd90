//! What a chart asks about its own objects.
//!
//! Installing a chart changes those answers, and that alone must not change its render.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use futures::future::try_join_all;
use plumb_core::{digest, provider::Failure};
use serde_json::Value as Json;

use super::memo::{Asked, Memo};
use crate::{
    Document, ObjectId, Request, document,
    template::{Facts, Question, is_present},
};

/// The object among `documents` that a question is about.
pub(super) fn subject<'a>(
    question: &Question,
    documents: &'a [Document],
    home: &str,
) -> Option<&'a Document> {
    documents.iter().find(|document| match question {
        Question::Lookup(id) => id.is_like(&ObjectId::of(&document.object, home)),
        Question::Has(api) => document.defined_apis().contains(api),
        Question::Version | Question::Apis => false,
    })
}

/// The APIs of the `crds/` folders, which helm installs before it renders.
pub(super) fn promised(documents: &[Document]) -> Vec<String> {
    documents.iter().filter(|it| it.from_crds).flat_map(Document::defined_apis).collect()
}

/// The digest of an answer, without what the server changes at every write.
pub(super) fn essence(mut answer: Json) -> String {
    fn strip(object: &mut Json) {
        if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
            metadata.retain(|key, _| key != "resourceVersion" && key != "managedFields");
        }
        object.get_mut("items").and_then(Json::as_array_mut).into_iter().flatten().for_each(strip);
    }
    strip(&mut answer);
    answer.sort_all_objects();
    digest(answer.to_string())
}

/// Whether the cluster still answers as it did, but for what the render itself has made of it.
pub(super) async fn answers_hold(
    memo: &Memo,
    request: &Request<'_>,
    facts: &Facts<'_>,
) -> Result<bool, Failure> {
    let promised = promised(&memo.documents);
    let answers = memo.asked.iter().map(|asked| facts.answer(&asked.question, &promised));
    let holds = |(Asked { question, answer, .. }, now): (&Asked, Json)| {
        let is_our_doing = subject(question, &memo.documents, request.home).is_some_and(|own| {
            now == true || !is_present(&now) || is_as_rendered(&own.object, &now)
        });
        is_our_doing || essence(now) == *answer
    };
    Ok(memo.asked.iter().zip(try_join_all(answers).await?).all(holds))
}

fn is_as_rendered(rendered: &Json, live: &Json) -> bool {
    let part = |(key, value): (&String, &Json)| match key.as_str() {
        "apiVersion" | "metadata" | "status" => true,
        "stringData" => value.as_object().into_iter().flatten().all(|(key, text)| {
            live["data"][key] == STANDARD.encode(text.as_str().unwrap_or_default())
        }),
        _ => is_within(value, &live[key]),
    };
    rendered.as_object().into_iter().flatten().all(part)
}

fn is_within(part: &Json, whole: &Json) -> bool {
    match part {
        Json::Null => true,
        Json::Object(map) => map.iter().all(|(key, value)| is_within(value, &whole[key])),
        Json::Array(items) => {
            items.iter().enumerate().all(|(at, item)| is_within(item, &whole[at]))
        }
        // The server leaves out zero values.
        scalar => {
            scalar == whole
                || (whole.is_null() && (*scalar == "" || *scalar == false || *scalar == 0))
        }
    }
}

/// Whether seeing its own objects makes a chart do no more than leave some out, or hash otherwise.
pub(super) fn adds_nothing(seeing: &[Document], blind: &[Document], home: &str) -> bool {
    let (seeing, blind) = (document::fields(seeing, home), document::fields(blind, home));
    let is_digest = |it: &Json| {
        it.as_str().is_some_and(|it| it.len() >= 8 && it.bytes().all(|c| c.is_ascii_hexdigit()))
    };
    let objects: std::collections::BTreeSet<_> = seeing.keys().map(|it| &it.object).collect();
    let kept = blind.keys().filter(|field| objects.contains(&field.object));
    kept.eq(seeing.keys())
        && seeing.iter().all(|(field, value)| {
            *value == blind[field]
                || (!field.is_data() && is_digest(value) && is_digest(blind[field]))
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::document::tests::documents;

    #[test]
    fn only_other_checksums_and_missing_objects_add_nothing() {
        let blind = documents("{kind: A, sum: 00aa11bb, data: {k: 00aa11bb}}\n---\n{kind: B}");
        for (seeing, expected) in [
            ("{kind: A, sum: 22cc33dd, data: {k: 00aa11bb}}", true),
            ("{kind: A, sum: 00aa11bb, data: {k: 22cc33dd}}", false),
            ("{kind: A, sum: existing, data: {k: 00aa11bb}}", false),
            ("{kind: A, data: {k: 00aa11bb}}", false),
            ("{kind: C}", false),
        ] {
            assert_eq!(adds_nothing(&documents(seeing), &blind, "n"), expected, "{seeing}");
        }
    }

    #[test]
    fn what_others_add_leaves_an_object_as_rendered() {
        let rendered = json!({"metadata": {"a": 1}, "stringData": {"k": "v"}, "immutable": false});
        assert!(is_as_rendered(
            &rendered,
            &json!({"data": {"k": "dg==", "more": ""}, "type": "Opaque"})
        ));
        assert!(!is_as_rendered(&rendered, &json!({"data": {"k": "dw=="}})));
    }
}
