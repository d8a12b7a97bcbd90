//! Pulumi's format for a stack's state, in both directions, and its self-managed backends.
//!
//! What that format has no place for travels under the key `plumb`, in the deployment and in each
//! resource. Pulumi ignores both. They repeat nothing that the format can say, so an edit of a
//! resource always counts.

mod backend;
mod document;
mod export;
mod import;
mod order;
mod repair;
mod resource;
mod value;

#[cfg(test)]
mod tests;

pub use self::{
    backend::{Checkpoint, SelfManaged},
    document::{Document, Heritage},
    export::Portrayal,
    import::Arrival,
    resource::Guise,
};
