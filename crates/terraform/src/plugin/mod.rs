//! The providers' processes, and the protocol that they speak.

mod calls;
mod catalog;
mod pool;
mod process;
#[cfg(test)]
mod tests;

pub(crate) use self::{calls::Session, catalog::Catalog, pool::Pool};

#[allow(unreachable_pub, clippy::all)]
pub(crate) mod proto {
    tonic::include_proto!("tfplugin5");
}
