//! What must hold for any input. The property tests and the targets in `fuzz/` call these.

use serde_json::json;

use crate::{
    ownership::entries::{List, Merge, Share},
    readiness::{Criterion, expectation::Expectation},
};

/// An expression is refused, or judges an object, and each time alike.
pub fn wait_for(text: &str) {
    let Ok(asked) = Expectation::parse_all(text).map(Criterion::Asked) else { return };
    let conditions = json!([{"type": "a", "status": "True"}]);
    let object =
        json!({"a": [{"b": "é"}, 1, null], "b": {"a": []}, "status": {"conditions": conditions}});
    assert_eq!(asked.verdict(&object), asked.verdict(&object));
}

/// Whatever others have in a list, it is the same after an entry of ours has come, and has gone.
pub fn entries(text: &str) {
    const ID: &str = "this-entry-is-ours";
    let Some(theirs) = List::parse(text).ok().filter(|_| !text.contains(ID)) else { return };
    let (none, ours) =
        (List::default(), List::parse(&format!("- id: {ID}")).expect("it is a list"));
    let merge = |live: &List, old: &List, new: &List| {
        let share = &Share::whole(old, "id");
        let merge =
            Merge { live, old, new, share, set_back: false, borrows: true, claim: &|_| None };
        List::parse(&merge.run().text.expect("it has changed")).expect("it is still a list")
    };
    let both = merge(&theirs, &none, &ours);
    assert_eq!(
        both.entries().split_last(),
        ours.entries().first().map(|it| (it, theirs.entries()))
    );
    assert_eq!(merge(&both, &ours, &none).entries(), theirs.entries());
}
