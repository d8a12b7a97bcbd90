//! What a provider says that it would do.

use super::Object;
use crate::{
    Map,
    diff::{Change, Drift},
};

/// How a recorded object reaches its goal.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// It is there already.
    Same,
    /// It is there already, although its record differs. This is the object to record.
    Equivalent(Object),
    /// It has vanished, and is created again.
    Recreate,
    /// It is changed in place.
    Update(Vec<Change>),
    /// It can't be changed so, and another object takes its place.
    Replace {
        /// What differs.
        changes: Vec<Change>,
        /// Why an update won't do.
        reason: String,
        /// Whether the two can't exist side by side. Equal identities imply it.
        delete_first: bool,
    },
}

/// A plan, with what was found on the way to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// What is to be done.
    pub plan: Plan,
    /// What the changes don't say, such as whom a field is taken from.
    pub reasons: Vec<String>,
    /// What others have changed, and the plan leaves as it is.
    pub drift: Vec<Drift>,
    /// For an update: the record's private part, if a new one must be durable before the write.
    pub intent: Option<Map>,
}

impl From<Plan> for Assessment {
    fn from(plan: Plan) -> Self {
        Self { plan, reasons: Vec::new(), drift: Vec::new(), intent: None }
    }
}

/// How an object that exists comes to have a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    /// The object as it was found. It is recorded, and then updated.
    pub object: Object,
    /// Whether the resource stands for the whole object, and not for some fields of it.
    pub whole: bool,
    /// What the update changes.
    pub changes: Vec<Change>,
    /// What it takes, and from whom.
    pub reasons: Vec<String>,
}

/// Why an object's record goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// It is no longer wanted.
    Removal,
    /// Another object is to have its name.
    Replacement,
}

/// What becomes of an object whose record goes. By default it is deleted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parting {
    /// Whether the object stays, since it is not the stack's to delete.
    pub keeps: bool,
    /// What changes in an object that stays.
    pub changes: Vec<Change>,
    /// Why it stays, or what goes with it.
    pub reasons: Vec<String>,
}

/// An object's turn to be deleted, where no dependency says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase {
    /// It goes once its place has no object of a lower rank. What is in no place, and may be what
    /// a place runs on, goes after them all.
    pub rank: u8,
    /// Whether it is asked to go at once, and then stays until others of its rank are gone.
    pub lingers: bool,
}

/// How the run has ended, for a last look at its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindsight {
    /// All that the program declares is there.
    Deployed,
    /// The program has failed although no write did, perhaps over an object's outputs.
    ProgramFailed,
}

/// What new settings mean for a provider resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Succession {
    /// They are another way to the same place. They are recorded, and are no change.
    Same,
    /// They change it in place.
    Update,
    /// They make another provider. The old one stays until its objects are gone.
    Replace,
}
