//! A chart repository that is a registry too, on loopback. The end-to-end tests share this file.

use std::{
    collections::BTreeMap,
    io::{self, BufRead as _, BufReader, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::{Arc, Mutex},
    thread,
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine as _, engine::general_purpose::STANDARD};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value as Json, json};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// It serves until the tests end. Its charts are under `/charts`, in both protocols.
pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The `Authorization` that it insists on.
    login: Option<String>,
    files: BTreeMap<String, Vec<u8>>,
    /// The index's entries, by name and version.
    charts: BTreeMap<String, BTreeMap<String, Json>>,
    requests: usize,
}

impl Server {
    pub(crate) fn start(tls: Option<ServerConfig>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let (state, tls) = (Arc::clone(&server.state), tls.map(Arc::new));
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let (state, tls) = (Arc::clone(&state), tls.clone());
                thread::spawn(move || match tls.map(ServerConnection::new) {
                    Some(tls) => answer(StreamOwned::new(tls.unwrap(), caller), &state),
                    None => answer(caller, &state),
                });
            }
        });
        server
    }

    pub(crate) fn url(&self, scheme: &str) -> String {
        format!("{scheme}://{}/charts", self.address)
    }

    pub(crate) fn require(&self, username: &str, password: &str) {
        let login = STANDARD.encode(format!("{username}:{password}"));
        self.state.lock().unwrap().login = Some(format!("Basic {login}"));
    }

    /// How many there have been since the last call.
    pub(crate) fn requests(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// Publishes a chart whose one object is a ConfigMap with `text`, and returns its digest.
    pub(crate) fn publish(&self, name: &str, version: &str, text: &str) -> String {
        let metadata = json!({"apiVersion": "v2", "name": name, "version": version}).to_string();
        let template = format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\n\
             data:\n  text: {text}\n"
        );
        let files =
            [("Chart.yaml", metadata.as_bytes()), ("templates/a.yaml", template.as_bytes())];
        self.publish_archive(name, version, &archive(&files), None)
    }

    pub(crate) fn publish_archive(
        &self,
        name: &str,
        version: &str,
        archive: &[u8],
        provenance: Option<&[u8]>,
    ) -> String {
        let State { files, charts, .. } = &mut *self.state.lock().unwrap();
        let (file, registry) = (format!("{name}-{version}.tgz"), format!("/v2/charts/{name}"));
        let mut entry = json!({"apiVersion": "v2", "name": name, "version": version});
        let mut blob = |kind: &str, bytes: &[u8]| {
            files.insert(format!("{registry}/blobs/{}", sha256(bytes)), bytes.into());
            let kind = format!("application/vnd.cncf.helm.{kind}");
            json!({"mediaType": kind, "digest": sha256(bytes), "size": bytes.len()})
        };
        let config = blob("config.v1+json", entry.to_string().as_bytes());
        let mut layers = vec![blob("chart.content.v1.tar+gzip", archive)];
        layers.extend(provenance.map(|bytes| blob("chart.provenance.v1.prov", bytes)));
        let manifest = json!({"schemaVersion": 2, "config": config, "layers": layers}).to_string();
        let digest = sha256(manifest.as_bytes());
        for reference in [&version.replace('+', "_"), &digest] {
            files.insert(format!("{registry}/manifests/{reference}"), manifest.clone().into());
        }
        files.insert(format!("/charts/{file}"), archive.into());
        files.extend(provenance.map(|bytes| (format!("/charts/{file}.prov"), bytes.into())));

        entry["urls"] = json!([file]);
        let versions = charts.entry(name.into()).or_default();
        versions.insert(version.into(), entry);
        let tags = Vec::from_iter(versions.keys().map(|it| it.replace('+', "_")));
        files.insert(format!("{registry}/tags/list"), json!({"tags": tags}).to_string().into());
        let entries = charts.iter().map(|(name, it)| (name, Vec::from_iter(it.values())));
        let index = json!({"apiVersion": "v1", "entries": BTreeMap::from_iter(entries)});
        files.insert("/charts/index.yaml".into(), index.to_string().into());
        digest
    }
}

fn answer(mut stream: impl Read + Write, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(&mut stream);
    // A client that tries TLS must not be left waiting for the end of a line.
    let head: Vec<_> = match reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        true => reader.lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect(),
        false => return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"),
    };
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    let login = head.iter().find_map(|line| line.strip_prefix("Authorization: "));
    let mut state = state.lock().unwrap();
    state.requests += 1;
    let (status, body) = match state.files.get(path) {
        _ if state.login.as_deref().is_some_and(|it| login != Some(it)) => {
            ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"charts\"", &[][..])
        }
        Some(body) => ("200 OK", &body[..]),
        None => ("404 Not Found", &[][..]),
    };
    let kind = if path.contains("/manifests/") { MANIFEST } else { "application/octet-stream" };
    let (length, digest) = (body.len(), sha256(body));
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Type: {kind}\r\n\
         Content-Length: {length}\r\nDocker-Content-Digest: {digest}\r\n\r\n"
    )?;
    stream.write_all(if head[0].starts_with("HEAD") { &[] } else { body })?;
    stream.flush()
}

fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest(&SHA256, bytes)))
}

/// A chart's archive with these files.
pub(crate) fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut tar = tar::Builder::new(gzip);
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, format!("chart/{path}"), *bytes).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}
