//! The order of a host's lists, which matters for init containers and for variables that use others.

use serde_json::Value as Json;

use super::Drafting;
use crate::ownership::path::{FieldPath, Step};

impl Drafting<'_> {
    /// Notes the order of each list on the way to a declared field, before our first write to it.
    pub(super) fn keep_orders(&mut self, path: &FieldPath) {
        for (length, step) in path.0.iter().enumerate() {
            let (list, Some(key)) = (path.prefix(length), step.key()) else { continue };
            let elements =
                list.find(self.case.live).and_then(Json::as_array).filter(|it| it.len() > 1);
            let is_known =
                self.is_ours(&list) || self.draft.intent.orders.iter().any(|it| it.0 == list);
            if let Some(elements) = elements.filter(|_| !is_known) {
                let step = |element| Step::to_element(element, key.keys().map(String::as_str));
                self.draft.intent.orders.push((list, elements.iter().map(step).collect()));
            }
        }
    }

    /// Puts the lists that are no longer declared in their old order, by naming all their elements.
    pub(super) fn restore_orders(&mut self) {
        let case = self.case;
        let given_up = self.draft.after.orders.extract_if(.., |it| it.0.find(case.new).is_none());
        for (list, order) in given_up.collect::<Vec<_>>() {
            if !self.is_ours(&list) {
                continue;
            }
            let mut ordered = Vec::new();
            for path in order.into_iter().map(|step| list.join(step)) {
                let name = || path.find(case.live).and(path.0.last()?.key()).map(Json::from_iter);
                ordered.extend(path.find(&self.draft.body).cloned().or_else(name));
                path.remove(&mut self.draft.body);
            }
            let rest = list.find(&self.draft.body).and_then(Json::as_array);
            ordered.extend(rest.into_iter().flatten().cloned());
            if !ordered.is_empty() {
                self.pass_on(&list, ordered.into(), Vec::new());
            }
        }
    }
}
