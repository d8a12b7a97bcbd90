//! An admission webhook that is served from this process, for the second sandbox to call.

use std::{
    io::{self, BufRead as _, BufReader, Read as _, Write as _},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use rcgen::{CertifiedKey, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value as Json, json};
use tokio::net::TcpSocket;

use super::{second_plane, until};

/// A webhook sees only the objects that have this label, with the webhook's name as its value.
pub(crate) const LABEL: &str = "webhook.test/name";

/// The name of the ConfigMap that is tried out to learn whether a registration has taken effect.
const PROBE: &str = "webhook-probe";

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

pub(crate) enum Verdict {
    Allow,
    /// A JSON patch.
    Patch(Json),
    Deny(&'static str),
}

/// The CA bundle in a registration.
#[derive(Clone, Copy)]
pub(crate) enum Bundle {
    Right,
    Wrong,
    Missing,
}

pub(crate) struct Webhook {
    name: String,
    address: SocketAddr,
    identity: CertifiedKey<KeyPair>,
    /// Bound and not listening, so that the port is ours and connections are refused.
    reserved: Mutex<Option<TcpSocket>>,
}

impl Webhook {
    /// One that is neither served nor registered yet. Its name must be unique.
    pub(crate) fn reserve(name: &str) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        Self { name: name.into(), address, identity: identity(), reserved: Some(socket).into() }
    }

    /// One that is served and in effect.
    pub(crate) fn start(
        name: &str,
        judge: impl Fn(&Json) -> Verdict + Send + Sync + 'static,
    ) -> Self {
        let webhook = Self::reserve(name);
        webhook.serve(judge);
        webhook.register(Bundle::Right);
        webhook
    }

    /// Answers from now until the tests end. `judge` is given the object of each request.
    pub(crate) fn serve(&self, judge: impl Fn(&Json) -> Verdict + Send + Sync + 'static) {
        let listener = listen(self.reserved.lock().unwrap().take().unwrap());
        let key = PrivatePkcs8KeyDer::from(self.identity.signing_key.serialize_der());
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![self.identity.cert.der().clone()], key.into())
            .unwrap();
        let (tls, judge) = (Arc::new(tls), Arc::new(judge));
        thread::spawn(move || {
            for caller in listener.incoming() {
                let (caller, tls, judge) = (caller.unwrap(), tls.clone(), judge.clone());
                thread::spawn(move || converse(caller, tls, &*judge));
            }
        });
    }

    /// Its MutatingWebhookConfiguration, for creations and updates of every kind.
    pub(crate) fn configuration(&self, bundle: Bundle) -> Json {
        let authority = match bundle {
            Bundle::Right => Some(self.identity.cert.pem()),
            Bundle::Wrong => Some(identity().cert.pem()),
            Bundle::Missing => None,
        };
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": self.name},
            "webhooks": [{
                "name": format!("{}.webhook.test", self.name),
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {
                    "url": format!("https://{}/", self.address),
                    "caBundle": authority.map(|pem| BASE64_STANDARD.encode(pem)),
                },
                "objectSelector": {"matchLabels": {LABEL: self.name}},
                "rules": [{
                    "operations": ["CREATE", "UPDATE"],
                    "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"],
                }],
            }],
        })
    }

    /// Registers it, or changes its bundle, and waits until calls succeed or fail as they should.
    pub(crate) fn register(&self, bundle: Bundle) {
        let path = format!("{CONFIGURATIONS}/{}?fieldManager=bystander&force=true", self.name);
        let (cluster, apply) = (second_plane().cluster(), "application/apply-patch+yaml");
        cluster.request("PATCH", &path, apply, &self.configuration(bundle)).unwrap();
        let works = matches!(bundle, Bundle::Right) && self.reserved.lock().unwrap().is_none();
        until("the webhook is in effect", || match self.probe() {
            Ok(answered) => (works && answered).then_some(()),
            Err(_) => (!works).then_some(()),
        });
    }

    /// Whether the webhook was asked about an object of its own, or the server's error.
    pub(crate) fn probe(&self) -> Result<bool, String> {
        let path = "/api/v1/namespaces/default/configmaps?dryRun=All";
        let probe = json!({"metadata": {"name": PROBE, "labels": {LABEL: self.name}}});
        let answer = second_plane().cluster().attempt("POST", path, "application/json", &probe);
        answer.map(|object| object["data"].is_object()).map_err(|error| error.to_string())
    }
}

fn identity() -> CertifiedKey<KeyPair> {
    rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()]).unwrap()
}

fn listen(socket: TcpSocket) -> TcpListener {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let listener = runtime.block_on(async { socket.listen(128)?.into_std() }).unwrap();
    listener.set_nonblocking(false).unwrap();
    listener
}

/// Answers the requests of one connection. Each has a `Content-Length`.
fn converse(
    caller: TcpStream,
    tls: Arc<ServerConfig>,
    judge: &dyn Fn(&Json) -> Verdict,
) -> io::Result<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), caller));
    let (mut line, mut length) = (String::new(), 0);
    while stream.read_line(&mut line)? > 0 {
        if let Some(number) = line.strip_prefix("Content-Length:") {
            length = number.trim().parse().unwrap();
        } else if line == "\r\n" {
            let mut body = vec![0; length];
            stream.read_exact(&mut body)?;
            let review = review(&serde_json::from_slice::<Json>(&body)?["request"], judge);
            let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length";
            stream
                .get_mut()
                .write_all(format!("{head}: {}\r\n\r\n{review}", review.len()).as_bytes())?;
        }
        line.clear();
    }
    Ok(())
}

fn review(request: &Json, judge: &dyn Fn(&Json) -> Verdict) -> String {
    let verdict = match request["name"] == PROBE {
        true => Verdict::Patch(json!([{"op": "add", "path": "/data", "value": {"seen": ""}}])),
        false => judge(&request["object"]),
    };
    let mut response = match verdict {
        Verdict::Allow => json!({"allowed": true}),
        Verdict::Deny(message) => json!({"allowed": false, "status": {"message": message}}),
        Verdict::Patch(patch) => {
            let patch = BASE64_STANDARD.encode(patch.to_string());
            json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
        }
    };
    response["uid"] = request["uid"].clone();
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        .to_string()
}
