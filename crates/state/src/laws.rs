//! What must hold for any input. The property tests and the targets in `fuzz/` call these.

use crate::{
    Cipher, Encryption, Header, Stored,
    envelope::{unwrap, wrap},
    format::Group,
};

/// A file of the log is refused, or leads to a stack that is the same once it has been stored.
///
/// The bytes are also taken as a file's content, since chance would never get past its checksum.
pub fn log(bytes: &[u8]) {
    let Some(group) = unwrap::<Group>(bytes).ok().or_else(|| serde_json::from_slice(bytes).ok())
    else {
        return;
    };
    let cipher = Cipher::from_key(&[0; 32]).expect("it has a key's length");
    let names = "a".parse().and_then(|project| Ok((project, "a".parse()?)));
    let header = names.and_then(|(project, stack)| {
        Header::new(&project, &stack, Encryption::Passphrase { salt: String::new() })
    });
    let mut stored = Stored::empty(header.expect("these are names"));
    stored.replay(group);
    let Ok(records) = stored.open(&cipher) else { return };
    let file = Stored::seal(stored.header, &records, &cipher).and_then(|it| wrap(&it));
    let again: Stored = unwrap(&file.expect("it can be stored")).expect("it can be read");
    assert_eq!(again.open(&cipher), Ok(records));
}
