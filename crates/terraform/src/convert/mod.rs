//! Between Pulumi's properties and Terraform's values. Nothing here does I/O.

mod inward;
mod outward;
#[cfg(test)]
mod tests;

pub(crate) use self::{
    inward::{config, settings, state},
    outward::{declaration, hide_sensitive, outputs, settable},
};
