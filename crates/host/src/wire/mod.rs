//! Pulumi's messages, and their translation to and from plumb's vocabulary. Nothing here does I/O.

pub(crate) mod declaration;
mod duration;
pub(crate) mod goal;
pub(crate) mod invocation;
pub(crate) mod log;
pub(crate) mod options;
pub(crate) mod package;
mod position;
pub(crate) mod text;
pub(crate) mod value;

#[allow(unreachable_pub, clippy::all)]
pub(crate) mod proto {
    tonic::include_proto!("pulumirpc");
}

/// The part of Pulumi's protocol that plumb speaks, as an encoded `FileDescriptorSet`.
pub const FILE_DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("descriptors");
