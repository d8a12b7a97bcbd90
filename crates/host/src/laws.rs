//! What must hold for any input. The property tests and the targets in `fuzz/` call these.

use prost::Message as _;

use crate::wire::value::{Accepts, Struct, decode, encode};

/// A message is refused, or is a value that survives the wire like any other.
pub fn value(bytes: &[u8]) {
    if let Ok(Ok(read)) = Struct::decode(bytes).map(|it| decode(Some(it))) {
        assert_eq!(decode(Some(encode(&read, Accepts::ALL))), Ok(read));
    }
}
