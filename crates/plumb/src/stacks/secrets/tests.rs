use super::*;

#[test]
fn a_file_keeps_its_key_and_else_takes_the_state_s() {
    let salted = |salt: &str| Encryption::Passphrase { salt: salt.into() };
    let (of_file, of_state) = (salted("file"), salted("state"));
    let keyed = Encryption::KeyFile { check: String::new() };
    let kms = Encryption::Kms { url: "a".into(), key: String::new() };
    let (none, wanted) = (Keying::Unstated, |url: &str| Keying::Wanted(url.into()));
    for (file, has_secrets, state, passphrase_is_set, expected) in [
        (&Keying::Stated(of_file.clone()), true, Some(&of_state), false, Choice::Known(&of_file)),
        (&none, true, Some(&of_state), true, Choice::Unstated),
        (&none, false, Some(&of_state), false, Choice::Known(&of_state)),
        (&none, false, Some(&kms), true, Choice::Known(&kms)),
        (&none, false, Some(&keyed), true, Choice::NewSalt),
        (&none, false, None, true, Choice::NewSalt),
        (&none, false, None, false, Choice::KeyFile),
        (&wanted("a"), false, Some(&kms), true, Choice::Known(&kms)),
        (&wanted("b"), false, Some(&kms), true, Choice::NewKms("b")),
        (&wanted("a"), true, None, false, Choice::Unstated),
    ] {
        assert_eq!(choose(file, has_secrets, state, passphrase_is_set), expected);
    }
}
