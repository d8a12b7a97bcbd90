//! Takes in an object that exists, and that the stack has no record of.

use plumb_core::provider::{Adoption, Desired, Failure};

use super::{Session, failure, is_terminating};
use crate::object::address::Address;

impl Session<'_> {
    pub(super) async fn adopt(&self, desired: &Desired) -> Result<Option<Adoption>, Failure> {
        if desired.identity.is_none()
            || !(self.policy.refuse_adoption || self.settings.refuse_adoption)
        {
            return Ok(None);
        }
        let address = Address::of(&desired.inputs)?;
        match self.read(&address).await?.filter(|live| !is_terminating(live)) {
            Some(live) => Err(failure::taken(&address, &live, self.owner).into()),
            None => Ok(None),
        }
    }
}
