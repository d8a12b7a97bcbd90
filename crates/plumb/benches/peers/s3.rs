//! A real S3 server on loopback, behind a relay that makes it seem far away.

use std::{
    io::{self, Read as _, Write as _},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use crate::support::Result;

/// Added to each request.
const DELAY: Duration = Duration::from_millis(30);
const KEY: &str = "bench-key";
const SECRET_KEY: &str = "bench-secret-key";

pub(crate) struct SlowS3 {
    server: Child,
    relay: SocketAddr,
}

impl SlowS3 {
    pub(crate) fn start(minio: &Path, folder: &Path) -> Result<Self> {
        fs_err::create_dir_all(folder.join("data/bucket"))?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let mut server = Command::new(minio);
        server.args(["server", "--address", &address.to_string(), "data"]).current_dir(folder);
        server
            .env("HOME", folder)
            .env("MINIO_ROOT_USER", KEY)
            .env("MINIO_ROOT_PASSWORD", SECRET_KEY);
        server.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
        let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut s3 = Self { server, relay: listener.local_addr()? };
        while !is_ready(address).unwrap_or(false) {
            s3.server.try_wait()?.map_or(Ok(()), |end| Err(format!("MinIO has ended: {end}")))?;
            thread::sleep(DELAY);
        }
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                thread::spawn(move || relay(&client, &TcpStream::connect(address)?));
            }
        });
        Ok(s3)
    }

    /// What makes plumb keep its state here.
    pub(crate) fn environment(&self) -> [(&'static str, String); 3] {
        let options = "disableSSL=true&s3ForcePathStyle=true&region=us-east-1";
        [
            ("PULUMI_BACKEND_URL", format!("s3://bucket?endpoint={}&{options}", self.relay)),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
        ]
    }
}

impl Drop for SlowS3 {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

fn is_ready(address: SocketAddr) -> io::Result<bool> {
    let mut stream = TcpStream::connect(address)?;
    stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\n\r\n")?;
    Ok(io::read_to_string(stream)?.starts_with("HTTP/1.0 200"))
}

/// What a client sends first, or after an answer, is the start of a request.
fn relay(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    let is_answered = AtomicBool::new(true);
    let hold_back = || {
        if is_answered.swap(false, Ordering::SeqCst) {
            thread::sleep(DELAY);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| pass_on(server, client, || is_answered.store(true, Ordering::SeqCst)));
        pass_on(client, server, hold_back)
    })
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream, first: impl Fn()) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        first();
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Both)
}
