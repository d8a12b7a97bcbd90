//! A small package, and a mirror on loopback that serves it well or badly.

use std::{
    io::Write,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_lc_rs::digest;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::{
    Tool,
    catalog::{Build, Package},
    channel::Channel,
};

pub(crate) fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

pub(crate) fn tar_bz2(files: &[(&str, &str)]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(&tar(files)).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn archive() -> Vec<u8> {
    tar_bz2(&[("bin/etcdctl", "unwanted"), ("bin/etcd", "fetched")])
}

/// The package that pins [`archive`].
pub(crate) fn package() -> Package {
    let sha256 = hex::encode(digest::digest(&digest::SHA256, &archive())).leak();
    let bytes = archive().len() as u64;
    let build = Build { platform: "linux-64", file: "etcd.tar.bz2", bytes, sha256 };
    Package { builds: vec![build].leak(), ..Tool::Etcd.spec().package }
}

pub(crate) fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs_err::read_dir(dir).unwrap();
    let mut names: Vec<_> = entries.map(|e| e.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

pub(crate) struct Reply {
    pub status: u16,
    /// The length that the header promises.
    pub length: usize,
    pub body: Vec<u8>,
    /// Whether the connection stays open after the body.
    pub stall: bool,
}

impl Reply {
    pub(crate) fn ok(body: Vec<u8>) -> Self {
        Self { status: 200, length: body.len(), body, stall: false }
    }
}

pub(crate) struct Mirror {
    pub channel: Channel,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mirror {
    /// Gives `reply` to every request, until the test's runtime ends.
    pub(crate) async fn start(reply: Reply) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}/forge/", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = Arc::clone(&requests);
        tokio::spawn(async move {
            let Reply { status, length, body, stall } = reply;
            let head = format!("HTTP/1.1 {status} \r\ncontent-length: {length}\r\n\r\n");
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut lines = BufReader::new(&mut stream).lines();
                let request = lines.next_line().await.unwrap().unwrap();
                seen.lock().unwrap().push(request);
                while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
                stream.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
                if stall {
                    std::future::pending::<()>().await;
                }
            }
        });
        Self { channel: Channel { address, patience: Duration::from_secs(60) }, requests }
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
