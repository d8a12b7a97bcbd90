//! A chart whose templates print a finished render.
//!
//! The render lies in the files of an added dependency. helm does not store dependencies, so the
//! release holds each object once, as it would have.

use std::collections::BTreeMap;

use plumb_core::yaml;
use serde_json::Value as Json;

use super::Step;
use crate::{Chart, Document};

const HOLDER: &str = "plumbRender";
const HOOK: &str = "/metadata/annotations/helm.sh~1hook";

pub(super) fn freeze(mut chart: Chart, documents: &[Document], step: Step) -> Chart {
    silence(&mut chart);
    let metadata = format!("{{apiVersion: v2, name: {HOLDER}, version: 0.0.0}}");
    chart.files.insert(format!("charts/{HOLDER}/Chart.yaml"), metadata.into());
    let mut templates = BTreeMap::<_, String>::new();
    for (index, document) in documents.iter().filter(|it| !it.from_crds).enumerate() {
        let object = if step == Step::Complete {
            for_completion(document)
        } else {
            Some(document.object.clone())
        };
        let Some(object) = object else { continue };
        chart.files.insert(format!("charts/{HOLDER}/{index}"), text(&object).into());
        *templates.entry(template(&document.source)).or_default() +=
            &format!("---\n{{{{ $.Subcharts.{HOLDER}.Files.Get \"{index}\" }}}}\n");
    }
    chart.files.extend(templates.into_iter().map(|(path, text)| (path, text.into())));
    chart
}

/// Empties the templates that make objects, but keeps what they define for the notes.
fn silence(chart: &mut Chart) {
    let (roots, mut partials) = (chart.roots(), Vec::new());
    for (path, bytes) in &mut chart.files {
        let is_template = roots.iter().any(|root| path.starts_with(&format!("{root}templates/")));
        let Some((folder, name)) = path.rsplit_once('/').filter(|_| is_template) else { continue };
        if !name.starts_with('_') && !name.ends_with("NOTES.txt") {
            let bytes = std::mem::take(bytes);
            if ["define", "block"].iter().any(|it| String::from_utf8_lossy(&bytes).contains(it)) {
                partials.push((format!("{folder}/_plumb-{name}"), bytes));
            }
        }
    }
    chart.files.extend(partials);
    // The render has checked the values, and a strict schema would refuse the added dependency's.
    chart.files.remove("values.schema.json");
}

/// The template that prints the objects of `source`: that very one, if it is the chart's own.
fn template(source: &str) -> String {
    match source.split_once('/').map(|(_, path)| path) {
        Some(path) if path.starts_with("templates/") => path.into(),
        Some(path) if path.starts_with("charts/") => format!("templates/{path}"),
        _ => "templates/post-rendered.yaml".into(),
    }
}

/// Has an upgrade run the hooks of an installation, and not its own.
fn for_completion(document: &Document) -> Option<Json> {
    let (events, mut object) = (document.hooks(), document.object.clone());
    let Some(annotation) = object.pointer_mut(HOOK) else { return Some(object) };
    let events = events.iter().filter(|event| !event.ends_with("-upgrade"));
    let events: Vec<_> = events.map(|event| event.replace("-install", "-upgrade")).collect();
    *annotation = events.join(",").into();
    (!events.is_empty()).then_some(object)
}

/// YAML that means `object` even once helm has trimmed it.
pub(super) fn text(object: &Json) -> String {
    let plain = yaml::write(object);
    let is_exact =
        |text: &String| yaml::document::<Json>(text.trim()).is_ok_and(|it| it == *object);
    let closed = format!("{plain}#\n");
    [plain, closed].into_iter().find(is_exact).unwrap_or_else(|| yaml::from_json(object))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::document::tests::documents;

    #[test]
    fn only_notes_and_definitions_are_left_of_the_templates() {
        let files = [
            ("Chart.yaml", ""),
            ("crds/c.yaml", "kind: C"),
            ("templates/NOTES.txt", "hello"),
            ("templates/a.yaml", "{{ define \"x\" }}"),
            ("charts/sub/Chart.yaml", ""),
            ("charts/sub/templates/b.yaml", "kind: B"),
        ];
        let chart = Chart { files: files.map(|(path, text)| (path.into(), text.into())).into() };
        let frozen = freeze(chart, &documents("kind: A"), Step::Install);
        let file = |path: &str| str::from_utf8(&frozen.files[path]).unwrap();
        assert_eq!([file("crds/c.yaml"), file("templates/NOTES.txt")], ["kind: C", "hello"]);
        assert_eq!(file("charts/sub/templates/b.yaml"), "");
        assert_eq!(file("templates/_plumb-a.yaml"), "{{ define \"x\" }}");
        assert_eq!(
            file("templates/a.yaml"),
            "---\n{{ $.Subcharts.plumbRender.Files.Get \"0\" }}\n"
        );
        assert_eq!(file("charts/plumbRender/0"), "kind: A\n");
    }

    #[test]
    fn completing_an_installation_runs_its_hooks_and_no_others() {
        for (events, expected) in [
            ("pre-install, pre-delete", Some("pre-upgrade,pre-delete")),
            ("post-install,post-upgrade", Some("post-upgrade")),
            ("pre-upgrade", None),
        ] {
            let hook = json!({"metadata": {"annotations": {"helm.sh/hook": events}}});
            let object = for_completion(&documents(&hook.to_string())[0]);
            assert_eq!(object.as_ref().and_then(|it| it.pointer(HOOK)?.as_str()), expected);
        }
    }

    #[test]
    fn trimming_changes_no_text() {
        for last in ["a\nb\n", "a\nb\n\n\n", "a \n b ", "on", "a\n---\nb"] {
            let object = json!({"z": last});
            assert_eq!(yaml::document::<Json>(text(&object).trim()).unwrap(), object);
        }
    }
}
