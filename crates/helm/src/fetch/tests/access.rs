//! Credentials, TLS, plugins and provenance.

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::Secret;
use rustls::{
    RootCertStore, ServerConfig, pki_types::PrivatePkcs8KeyDer, server::WebPkiClientVerifier,
};
use serde_json::json;

use super::*;

const PASSWORD: &str = "-hunter2 $(x) \"';";

fn with_password(password: &str, source: &Source) -> Source {
    let mut source = source.clone();
    source.repository.username = Some("me".into());
    source.repository.password = Some(Secret::new(password.into()));
    source
}

#[tokio::test]
async fn a_password_opens_the_server_and_is_no_part_of_the_pin() {
    for (stack, server, source) in everywhere() {
        server.publish("web", "1.0.0", "a");
        server.require("me", PASSWORD);
        stack.fails(&source, &["cannot download", "check `username`"]).await;
        let refusal = stack.fails(&with_password("hunter3", &source), &["check `username`"]).await;
        assert!(!refusal.contains("hunter"), "{refusal}");

        let first = stack.fetch(&with_password(PASSWORD, &source)).await;
        assert!(!stack.memo_texts().contains("hunter"));
        assert_eq!(stack.pin_without_helm(&with_password("other", &source)).await, first.pin);
    }
}

#[tokio::test]
async fn secrets_in_a_url_are_used_and_never_shown() {
    for stack in HELMS.map(Stack::new) {
        let server = Server::start(None);
        server.publish("web", "1.0.0", "a");
        server.require("me", "hunter2");
        let url = |password| format!("http://me:{password}@{}/charts", server.address);
        let sources = |password| {
            let archive = format!("{}/web-1.0.0.tgz?token=hunter4", url(password));
            [stack.source("web", Some(url(password))), stack.source(&archive, None)]
        };
        for (wrong, right) in sources("hunter3").iter().zip(sources("hunter2")) {
            let refusal = stack.fails(wrong, &["401"]).await;
            assert!(!refusal.contains("hunter"), "{refusal}");
            let pin = stack.fetch(&right).await.pin;
            assert_eq!(stack.pin_without_helm(wrong).await, pin);
        }
        assert!(!stack.memo_texts().contains("hunter"));
    }
}

#[tokio::test]
async fn helm_s_own_logins_are_used() {
    for (stack, server, source) in everywhere() {
        server.publish("web", "1.0.0", "a");
        server.require("me", "pw");
        let entry =
            json!({"name": "r", "url": server.url("http"), "username": "me", "password": "pw"});
        stack.write("helm/repositories.yaml", json!({"repositories": [entry]}).to_string());
        let logins = json!({server.address.to_string(): {"auth": STANDARD.encode("me:pw")}});
        stack.write("helm/logins.json", json!({"auths": logins}).to_string());
        for source in [source, stack.source("r/web", None)] {
            assert_eq!(stack.fetch(&source).await.pin.version, "1.0.0");
        }
    }
}

#[tokio::test]
async fn a_server_and_a_client_are_known_by_their_certificates() {
    let [own, client] = ["127.0.0.1", "client"]
        .map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
    let provider = std::sync::Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut clients = RootCertStore::empty();
    clients.add(client.cert.der().clone()).unwrap();
    let clients = WebPkiClientVerifier::builder_with_provider(clients.into(), provider.clone());
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.build().unwrap())
        .with_single_cert(vec![own.cert.der().clone()], key.into());
    let server = Server::start(Some(tls.unwrap()));
    server.publish("web", "1.0.0", "a");
    server.require("me", PASSWORD);

    for stack in HELMS.map(Stack::new) {
        for scheme in ["https", "oci"] {
            let mut source =
                with_password(PASSWORD, &stack.source("web", Some(server.url(scheme))));
            source.plain_http = false;
            stack.fails(&source, &["`caFile`"]).await;
            source.repository.authorities = Some(own.cert.pem().into());
            stack.fails(&source, &["cannot download"]).await;
            source.repository.certificate = Some(client.cert.pem().into());
            source.repository.key = Some(Secret::new(client.signing_key.serialize_pem().into()));
            assert_eq!(stack.fetch(&source).await.pin.version, "1.0.0");
        }
    }
}

/// Helm 3 falls back to plain HTTP by itself.
#[tokio::test]
async fn a_registry_without_tls_must_be_asked_for() {
    let (stack, server) = (Stack::new(Tool::Helm), Server::start(None));
    let source = Source { plain_http: false, ..stack.source("web", Some(server.url("oci"))) };
    stack.fails(&source, &["set `plainHttp`"]).await;
}

#[tokio::test]
async fn a_downloader_plugin_serves_its_own_scheme() {
    for stack in HELMS.map(Stack::new) {
        let plugin = "name: shelf\nversion: 1.0.0\ndownloaders: [{command: sh helm/get, protocols: [shelf]}]";
        stack.write("helm/plugins/shelf/plugin.yaml", plugin);
        std::os::unix::fs::symlink("/bin/sh", stack.root.path().join("helm/plugins/shelf/sh"))
            .unwrap();
        stack.write("helm/get", r#"cat "shelf/${4##*/}""#);
        let index =
            "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [web.tgz]}]}";
        stack.write("shelf/index.yaml", index);
        let archive = testing::server::archive(&[("Chart.yaml", b"name: web\nversion: 1.0.0")]);
        stack.write("shelf/web.tgz", archive);
        let source = stack.source("web", Some("shelf://top".into()));
        assert_eq!(stack.fetch(&source).await.pin.version, "1.0.0");
    }
}

/// The files are what `helm package --sign` made with a key that has been thrown away.
#[tokio::test]
async fn provenance_must_hold_for_the_keyring_also_of_what_is_already_pinned() {
    let archive = include_bytes!("signed/signed-1.0.0.tgz");
    let provenance = include_bytes!("signed/signed-1.0.0.tgz.prov");
    let verified = |keyring: &[u8], source: &Source| Source {
        verify: true,
        keyring: Some(keyring.into()),
        ..source.clone()
    };
    let (signer, stranger) =
        (include_bytes!("signed/signer.gpg"), include_bytes!("signed/stranger.gpg"));
    for (stack, server, unsigned) in everywhere() {
        server.publish_archive("signed", "1.0.0", archive, Some(provenance));
        stack.write("signed-1.0.0.tgz", archive);
        stack.write("signed-1.0.0.tgz.prov", provenance);
        let remote = Source { chart: "signed".into(), ..unsigned.clone() };
        for source in [remote, stack.source("signed-1.0.0.tgz", None)] {
            let pin = stack.fetch(&source).await.pin;
            stack.fails(&verified(stranger, &source), &["unknown entity"]).await;
            stack.fetch(&verified(signer, &source)).await;
            assert_eq!(stack.pin_without_helm(&verified(signer, &source)).await, pin);
        }
        server.publish("web", "1.0.0", "a");
        stack.fails(&verified(signer, &unsigned), &["provenance"]).await;
        stack.fails(&verified(signer, &stack.source(".", None)), &["this is a folder"]).await;
    }
}
