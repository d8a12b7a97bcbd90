//! The report of `plumb why`.

use jiff::tz::TimeZone;
use plumb_kube::inspection::Holding;

use super::{
    text::{Line, Tone, at_most, counted, titled},
    words,
};
use crate::dossier::{Declared, Dossier, LastChange, Link, Reconfigured, Standing};

/// How many resources a list names. JSON has them all.
const LISTED: usize = 20;

/// `updates` is how many the stack's history has.
pub(crate) fn lines(dossier: &Dossier, updates: usize) -> Vec<Line> {
    let unknown = |text: String| vec![Line::new(Tone::Faint, text)];
    let history = counted(updates, "update");
    let declared = match &dossier.declared {
        Some(it) => declared(it),
        None => {
            unknown("No program has said where. The next `up` records it, if the SDK tells.".into())
        }
    };
    let changed = match &dossier.last_change {
        Some(it) => last_change(it),
        None => unknown(format!("Not by the {history} on record.")),
    };
    let role = |role, urn| words::resource(urn).push(Tone::Faint, format!(", its {role}"));
    let mut needs: Vec<_> = dossier.parent.iter().map(|urn| role("parent", urn)).collect();
    needs.extend(dossier.provider.iter().map(|urn| role("provider", urn)));
    needs.extend(links(&dossier.dependencies));
    let sections = [
        ("Declared at:", declared),
        ("Last changed:", changed),
        ("Depends on:", if needs.is_empty() { unknown("Nothing.".into()) } else { needs }),
        ("Needed by:", links(&dossier.dependents)),
        ("Fields are held by:", dossier.holders.iter().flatten().flat_map(holding).collect()),
    ];
    let sections = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|(title, lines)| titled(Line::new(Tone::Strong, title), lines, 4));
    let head = titled(words::resource(&dossier.urn), identity(dossier), 4);
    [head].into_iter().chain(sections).collect::<Vec<_>>().join(&Line::default())
}

fn identity(Dossier { urn, object, condition, protected, .. }: &Dossier) -> Vec<Line> {
    let trouble = condition.and_then(|condition| match condition {
        Standing::Creating => {
            Some("Its creation was cut short. The next `up` finds out whether it exists.")
        }
        Standing::Unready => {
            Some("It was written, and never seen ready. The next `up` waits again.")
        }
        Standing::Interrupted => {
            Some("A write was cut short. The next `up` finds out what became of it.")
        }
        Standing::Deleted => {
            Some("It was deleted to make way. The next `up` creates its replacement.")
        }
        Standing::Ready => None,
    });
    let mut lines: Vec<_> = object.iter().map(Line::plain).collect();
    lines.push(Line::new(Tone::Faint, urn.as_str()));
    lines.extend(protected.then(|| Line::plain("It is protected.")));
    lines.extend(trouble.map(|text| Line::new(Tone::Warning, text)));
    lines
}

fn declared(Declared { at, through, version }: &Declared) -> Vec<Line> {
    let place = |(depth, place): (usize, &String)| match depth {
        0 => Line::plain(place).push(Tone::Faint, format!(", as of version {version}")),
        _ => Line::new(Tone::Faint, "called from ").push(Tone::Plain, place),
    };
    let through =
        through.iter().map(|urn| Line::plain("as a part of ").append(words::resource(urn)));
    at.iter().enumerate().map(place).chain(through).collect()
}

/// Such as `update in version 7, 2026-03-02 09:14 UTC, by ci`.
pub(crate) fn occasion(
    LastChange { step, version, time, user, rollback_to, .. }: &LastChange,
) -> String {
    let rollback = rollback_to.map(|to| format!(" (a rollback to {to})")).unwrap_or_default();
    let time = time.to_zoned(TimeZone::system()).strftime("%F %R %Z").to_string();
    let by = user.as_ref().map(|user| format!(", by {user}")).unwrap_or_default();
    format!("{step} in version {version}{rollback}, {time}{by}")
}

fn last_change(change: &LastChange) -> Vec<Line> {
    let setting = |Reconfigured { key, old, new }: &Reconfigured| {
        let [old, new] = [old, new].map(|it| it.as_deref().unwrap_or("(not set)"));
        Line::new(Tone::Faint, "configuration: ")
            .push(Tone::Plain, format!("{key}: {old} => {new}"))
    };
    let message = change.message.lines().take(1);
    let mut lines: Vec<_> =
        message.map(|it| Line::new(Tone::Faint, "message: ").push(Tone::Plain, it)).collect();
    lines.extend(change.config.iter().map(setting));
    lines.extend(change.reasons.iter().map(|reason| Line::new(Tone::Replaced, reason)));
    lines
        .extend(change.paths.iter().map(|it| Line::new(Tone::Changed, "~ ").push(Tone::Plain, it)));
    let undone = if change.done { "" } else { "; it did not succeed" };
    titled(Line::plain(occasion(change)).push(Tone::Warning, undone), lines, 2)
}

fn links(links: &[Link]) -> Vec<Line> {
    let link = |Link { urn, inputs }: &Link| match inputs.is_empty() {
        true => words::resource(urn),
        false => words::resource(urn).push(Tone::Faint, format!(", for {}", inputs.join(", "))),
    };
    at_most(LISTED, links.iter().map(link), |more| {
        Line::new(Tone::Faint, format!("and {more} more; `--json` lists them"))
    })
}

fn holding(Holding { manager, own, subresource, at, fields }: &Holding) -> Vec<Line> {
    let remarks = [
        own.then(|| ", this stack".to_owned()),
        subresource.as_ref().map(|it| format!(", through `{it}`")),
        at.as_ref().map(|at| format!(", last at {at}")),
    ];
    let remarks: String = remarks.into_iter().flatten().collect();
    titled(Line::plain(manager).push(Tone::Faint, remarks), fields.iter().map(Line::plain), 2)
}
