use serde_json::json;

use super::*;

fn open(name: &str, text: &str) -> Result<StackFile, Problem> {
    StackFile::new(Source::parse(name.into(), text.into())?, "a".parse()?, "dev".parse()?)
}

fn at(path: &str) -> Address {
    Address::parse(path, true, &"a".parse().unwrap()).unwrap()
}

/// Each step is `path=value`, `path!ciphertext` or `-path`.
fn edited(name: &str, text: &str, steps: &[&str]) -> Result<String, Problem> {
    let mut file = open(name, text)?;
    for step in steps {
        match (step.strip_prefix('-'), step.split_once('!'), step.split_once('=')) {
            (Some(path), ..) => file.remove(&at(path))?,
            (_, Some((path, text)), _) => file.set(&at(path), Written::secure(text))?,
            (.., pair) => file.set(&at(pair.unwrap().0), Written::guessed(pair.unwrap().1))?,
        }
    }
    Ok(file.source.text)
}

#[test]
fn what_needs_a_cloud_is_refused_by_name() {
    let refusal = |text| open("Pulumi.dev.yaml", text).unwrap_err().message;
    insta::assert_snapshot!(refusal("config: {}\nenvironment: [shared]"), @r"Pulumi.dev.yaml:2: `environment` (Pulumi ESC) is not supported");
    insta::assert_snapshot!(refusal("secretsprovider: gcpkms://mine"), @r"Pulumi.dev.yaml:1: the secrets provider `gcpkms` is not supported");
    assert!(open("f.yaml", "secretsprovider: passphrase\nenvironment: []\nother: 1").is_ok());
}

#[test]
fn a_key_is_set_under_its_old_spelling() {
    let text = edited("f.yaml", "config:\n  a:config:size: small\n", &["size=large"]).unwrap();
    assert_eq!(text, "config:\n  a:config:size: large\n");
}

#[test]
fn comments_order_and_spellings_stay() {
    let text = "# top\nconfig:\n    # why\n    a:z: 1.10 # pinned\n    a:b: old # note\n\n# end\nother: [1,  2]\n";
    insta::assert_snapshot!(edited("f.yaml", text, &["b=007", "c!v1:x==", "d=no"]).unwrap(), @r#"
    # top
    config:
        # why
        a:z: 1.10 # pinned
        a:b: "007" # note
        a:c:
          secure: v1:x==
        a:d: "no"

    # end
    other: [1,  2]
    "#);
}

#[test]
fn comments_stay_inside_lists_and_maps() {
    let text = "config:\n  a:db:\n    # the hosts\n    hosts:\n      - one # first\n      - two\n      # last\n      - three\n    80: old\n    # the user\n    user: ann\n  a:gone: 1\n  # kept\n  a:flow: [1, 2] # ports\n";
    let steps = [
        "-db.hosts[1]",
        "db.hosts[2].name=four",
        "db.hosts[2].pass!v1:x",
        "db.80=new",
        "-gone",
        "flow[2]=3",
        "new[0][0].a=true",
    ];
    insta::assert_snapshot!(edited("f.yaml", text, &steps).unwrap(), @r"
    config:
      a:db:
        # the hosts
        hosts:
          - one # first
          # last
          - three
          - name: four
            pass:
              secure: v1:x
        80: new
        # the user
        user: ann
      # kept
      a:flow: [1, 2, 3] # ports
      a:new:
        - - a: true
    ");
}

#[test]
fn a_byte_order_mark_and_crlf_stay() {
    let text = edited("f.yaml", "\u{feff}config:\r\n  a:b: c\r\n", &["d=e"]).unwrap();
    assert_eq!(text, "\u{feff}config:\r\n  a:b: c\r\n  a:d: e\r\n");
}

#[test]
fn what_a_paste_has_spoiled_is_refused_with_its_line() {
    for text in [
        "config:\n\ta: 1\n",
        "config:\n  a:\u{a0}1\n  b: 2\n",
        "config:\n  a:1\n",
        "```\nconfig: {}\n```",
    ] {
        let problem = open("f.yaml", text).unwrap_err().to_string();
        assert!(problem.starts_with("f.yaml:") || problem.contains(" at line "), "{problem}");
    }
    let loose = edited("f.json", r#"{"config": {"a:b": 1,}}"#, &["k=1"]).unwrap_err();
    assert!(loose.hints[0].contains("strict JSON"));
}

#[test]
fn json_keeps_its_order_numbers_and_indentation() {
    let text = edited("f.json", "{\n\t\"config\": {\"a:z\": 1.10}\n}", &["k[0]=x"]).unwrap();
    let expected =
        "{\n\t\"config\": {\n\t\t\"a:z\": 1.10,\n\t\t\"a:k\": [\n\t\t\t\"x\"\n\t\t]\n\t}\n}\n";
    assert_eq!(text, expected);
}

/// An edit succeeds only if its result reads back as intended.
#[test]
fn any_value_can_be_set_and_removed_in_any_layout() {
    let yaml = [
        "",
        "# keep",
        "---\n",
        "{}\n",
        "null\n...\n",
        "config:\n",
        "config: null\n",
        "config: {}\n",
        "config: # keep\nother: 1\n",
        "config:\n  # keep\nother: 1\n",
        "encryptionsalt: v1:a:b",
        "config: {} # keep\n",
        "config: { # keep\n}\n",
        "config: {a:x: 1} # keep\n",
        "{config: {a:k: 1}} # keep\n",
        "config: {\n  a:k: 1,\n  a:x: 1,\n} # keep\n",
        "config:\n  a:x: 1",
        "config:\r  a:x: 1\r",
        "%YAML 1.1\n---\nconfig:\n  a:k: 1\n...\n",
        "  config:\n    a:k: 1\n",
        "config:\n  a:x: |\n    line\n",
        "config:\n  a:x: >-\n    line",
        "config:\n  a:k:\n  # keep\n  a:x: 1\n",
        "config:\n  a:k: 1\n# keep\n",
        "config:\n  'a:k': old\n  a:x: 1\n",
        "config:\n  \"a:k\" : !!str 1\n  a:x: 1\n",
        "config:\n  a:k: |\n    old\n    text\n  # keep\n  a:x: 1\n",
        "config:\n  a:k:\n    secure: old\n  # keep\n  a:x: 1\n",
        "config:\n  a:k: {secure: old}\n  a:x: 1\n",
        "config:\n  a:k:\n  - 1\n  - 2\n  # keep\n  a:x: 1\n",
        "config:\n  a:x:\n    deep:\n      - 1\n# keep\nother: 1\n",
        "config:\n  a:k:\n    deep: 1\n    secure: x\n\n# keep\nother: 1\n",
        "config:\n  a:x: &shared [1]\n  a:k: *shared\n",
        "base: &base\n  a:x: 1\nconfig:\n  <<: *base\n",
        "config:\n  a:z:\n    # keep\n    []\n  a:y: |\n    # text\n    {}\n",
        "config: &all\n  a:k: &unused 1\n",
    ];
    let json =
        ["", "{}", "{\n\t\"config\": {\n\t\t\"a:x\": 1.10\n\t}\n}\n", r#"{"config":{"a:k":1}}"#];
    let texts =
        ["", " x ", "null", "~", "a: b", "# c", "l1\nl2\n", "\"'\\", "é\u{1b}\u{85}\t😀", "[1]"];
    let sets = texts.map(|text| format!("k={text}"));
    let mut scripts: Vec<_> = sets.iter().map(|set| vec![set.as_str()]).collect();
    scripts.extend([
        vec!["k!v1:a+/=:b", "k=1"],
        vec!["-k", "-x", "k=1"],
        vec!["k=1", "k.a[0].b=1", "k.a[1]!v1:x", "k.a[0].c[1]=x", "k.a[0]=2", "-k.a[0]", "-k.a[0]"],
        vec!["k=1", "k[0]=1", "k[1][0]=2", "k[0]!v1:x", "-k[1][0]", "k[1][0].a=1", "-k[1][0].a"],
    ]);
    let files = yaml.map(|it| ("f.yaml", it)).into_iter().chain(json.map(|it| ("f.json", it)));
    let mut faults = Vec::new();
    for (name, layout) in files {
        // What a merge brings in cannot be removed.
        for script in scripts.iter().filter(|it| !(layout.contains("<<") && it.contains(&"-x"))) {
            match edited(name, layout, script) {
                Ok(text) if text.contains("# keep") == layout.contains("# keep") => {}
                other => faults.push(format!("{layout:?} {script:?}: {other:?}")),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_change_inside_an_alias_leaves_its_anchor_alone() {
    let mut file = open("f.yaml", "config:\n  a:x: &it {p: 1, q: }\n  a:k: *it\n").unwrap();
    file.set(&at("k.p"), Written::guessed("2")).unwrap();
    let expected = json!({"config": {"a:x": {"p": 1, "q": null}, "a:k": {"p": 2, "q": null}}});
    assert_eq!(file.source.root.to_json(), expected);
}

#[test]
fn an_edit_that_an_alias_would_spread_is_refused_with_its_line() {
    let text = "config:\n  a:k: &shared {p: 1}\n  a:x: *shared\n";
    for step in ["k=new", "k.p=2", "-k.p"] {
        let message = edited("f.yaml", text, &[step]).unwrap_err().message;
        assert!(message.starts_with("f.yaml:2: cannot "), "{message}");
    }
}

#[test]
fn a_new_key_takes_the_place_of_the_old_one_and_of_every_ciphertext() {
    let text = "# Ours\nencryptionsalt: s\nconfig:\n  a:\n    secure: x # Why\n  b:\n    - secure: y\n    - x\n";
    let mut file = open("f.yaml", text).unwrap();
    let kms = Keying::Stated(Encryption::Kms { url: "awskms://k".into(), key: "e".into() });
    file.reseal(&[("x".into(), "p".into()), ("y".into(), "q".into())].into()).unwrap();
    file.set_keying(&kms).unwrap();
    assert_eq!((file.keying(), file.ciphertexts()), (&kms, vec!["p", "q"]));
    let text = &file.source.text;
    assert!(text.contains("# Why") && text.contains("- x") && !text.contains("salt"), "{text}");
    file.set_keying(&Keying::Unstated).unwrap();
    assert_eq!(file.keying(), &Keying::Unstated);
}
