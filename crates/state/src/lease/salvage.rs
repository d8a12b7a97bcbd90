//! Objects that a holder has made, and could no longer record.
//!
//! An open intent lets the next run look for its object, but a plugin can't find one without its
//! id, and a stalled holder's write may arrive after its successor has looked. So a holder that has
//! lost the log leaves such records in a file, and the next holder takes them in.

use std::sync::Arc;

use plumb_core::{Problem, Urn, event::Severity};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::log::Log;
use crate::{
    Encryption, Life, Record, RecordId, Snapshot, Stack, Stored, codec, envelope,
    format::Line,
    layout::{Kind, Listing},
    stack::Contents,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Unrecorded {
    owner: String,
    encryption: Encryption,
    objects: Vec<Made>,
}

/// The record of a new object, and that of its provider.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Made {
    id: RecordId,
    record: Arc<RawValue>,
    provider: Arc<RawValue>,
}

/// Leaves the objects among the `lost` lines for the next holder: in the stack's folder or, if that
/// can't be reached, on this machine.
pub(super) async fn leave(stack: &Stack, stored: &Stored, position: u64, lost: &[Line]) {
    let left = async {
        let objects = made(stored, lost)?;
        if objects.is_empty() {
            return Ok(());
        }
        let (owner, encryption) = (stored.header.owner.clone(), stored.header.encryption.clone());
        let (spool, name) = (stack.tenant.spool.within(&owner), Kind::Unrecorded.file(position));
        let file = envelope::wrap(&Unrecorded { owner, encryption, objects })?;
        let place = match stack.folder.put(&name, file.clone()).await {
            Ok(()) => stack.folder.locate(&name),
            Err(_) => spool.put(&name, file).await.map(|()| spool.locate(&name))?,
        };
        let notice =
            format!("what could not be recorded is in {place}, for the next run to take in");
        stack.tenant.events.say(Severity::Warning, notice);
        Ok::<_, Problem>(())
    };
    // The intents are still open, and the run has already said that it can't write.
    let _ = left.await;
}

/// Records what earlier holders have left.
pub(super) async fn take_in(log: &mut Log, listing: &Listing) -> Result<(), Problem> {
    let Contents::Stack(stored) = &log.contents else { return Ok(()) };
    let (stack, spool) = (log.stack.clone(), log.stack.tenant.spool.within(&stored.header.owner));
    let spooled = Listing::of(&spool.files().await.unwrap_or_default());
    for (folder, listing) in [(&stack.folder, listing), (&spool, &spooled)] {
        for name in listing.beyond(Kind::Unrecorded, 0) {
            let (Some(bytes), Contents::Stack(stored)) = (folder.get(&name).await?, &log.contents)
            else {
                continue;
            };
            let left = envelope::unwrap(&bytes).map_err(|why| Problem::new(why.to_string()));
            match left.and_then(|left| lines(stored, left)) {
                Ok(lines) => {
                    log.append(lines).await?;
                    folder.delete(vec![name]).await?;
                }
                Err(why) => stack.tenant.events.say(
                    Severity::Warning,
                    format!(
                        "cannot take in {}: {why}. It lists objects that an earlier run made and \
                         could not record: delete or import them, and then remove the file",
                        folder.locate(&name)
                    ),
                ),
            }
        }
    }
    Ok(())
}

/// The objects that are open intents in `stored`, and created by the end of `lost`.
fn made(stored: &Stored, lost: &[Line]) -> Result<Vec<Made>, Problem> {
    let mut made = Vec::new();
    for (id, intent) in stored.open_masked()?.records {
        let last = lost.iter().rev().find_map(|line| match line {
            Line::Put(at, record) if *at == id => Some(Some(record)),
            Line::Remove(at) if *at == id => Some(None),
            _ => None,
        });
        if let (Some(Life::Creating(_)), Some(Some(record))) = (intent.life(), last)
            && let Some(Life::Created(..)) = codec::open(record, None)?.life()
            && let Some(provider) = intent.provider().and_then(|it| stored.sealed(it))
        {
            made.push(Made { id, record: record.clone(), provider });
        }
    }
    Ok(made)
}

/// Closes each intent that is still open. Where other runs have gone on since, the object gets a
/// record that no program declares, so that the next update deletes it.
fn lines(stored: &Stored, left: Unrecorded) -> Result<Vec<Line>, Problem> {
    if (&left.owner, &left.encryption) != (&stored.header.owner, &stored.header.encryption) {
        return Err(Problem::new("the stack or its key has been replaced since"));
    }
    let (now, mut lines) = (stored.open_masked()?, Vec::new());
    let mut ids = (now.next_id().0..).map(RecordId);
    let mut add = |lines: &mut Vec<Line>, record: &RawValue, urn: &Urn, provider| {
        let id = ids.next().unwrap_or(RecordId(u64::MAX));
        let urn = format!("{urn}-unrecorded-{}", id.0).parse()?;
        lines.push(Line::Put(id, codec::detach(record, urn, provider)?.into()));
        Ok::<_, Problem>(id)
    };
    for Made { id, record: sealed, provider } in left.objects {
        let record = codec::open(&sealed, None)?;
        if now.records.get(&id).is_some_and(|it| is_intent_for(it, &record)) {
            lines.push(Line::Put(id, sealed));
        } else if !has_object_of(&now, &record) {
            let urn = codec::open(&provider, None)?.urn;
            let provider = match now.records.iter().rfind(|(_, it)| it.urn == urn) {
                Some((id, _)) => *id,
                None => add(&mut lines, &provider, &urn, None)?,
            };
            add(&mut lines, &sealed, &record.urn, Some(provider))?;
        }
    }
    Ok(lines)
}

fn is_intent_for(intent: &Record, made: &Record) -> bool {
    let Some(Life::Creating(desired)) = intent.life() else { return false };
    (&intent.urn, intent.provider()) == (&made.urn, made.provider())
        && desired.identity.as_ref() == made.life().and_then(Life::identity)
}

fn has_object_of(snapshot: &Snapshot, made: &Record) -> bool {
    let id = |record: &Record| record.state().map(|it| (record.urn.type_token().clone(), it.id));
    let mut managed = snapshot.records.values().filter_map(|it| Some((it, it.life()?)));
    managed.any(|(record, life)| match made.life().and_then(Life::identity) {
        Some(identity) => life.identity() == Some(identity),
        None => id(record) == id(made),
    })
}
