//! A real S3 server on loopback, which runs from the first call until the tests end.

use std::{
    io::{Read as _, Write as _},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use plumb_tools::Tool;

use super::{Gate, Project, tool, until};

const KEY: &str = "test-key";
pub(crate) const SECRET_KEY: &str = "test-secret-key";

/// The server's address.
pub(crate) fn server() -> &'static str {
    static SERVER: OnceLock<(String, Child)> = OnceLock::new();
    &SERVER.get_or_init(start).0
}

fn start() -> (String, Child) {
    let folder = tempfile::Builder::new().prefix("plumb-test-s3-").tempdir().unwrap().keep();
    fs_err::create_dir_all(folder.join("data/bucket")).unwrap();
    let program = tool(Tool::Minio);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let script = r#"trap '' INT; "$0" server --address "$2" "$1/data" &
        read _; kill -9 $!; wait; rm -rf "$1""#;
    let keeper = Command::new("sh")
        .args(["-c", script])
        .args([&program, &folder])
        .arg(&address)
        .env("HOME", &folder)
        .envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY)])
        .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until("the S3 server is ready", || {
        let (mut stream, mut answer) = (TcpStream::connect(&address).ok()?, String::new());
        stream.write_all(b"GET /minio/health/cluster HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut answer).ok()?;
        answer.starts_with("HTTP/1.0 200").then_some(())
    });
    (address, keeper)
}

impl Project {
    /// Gives it the server's keys and a passphrase. Returns the address of a folder of its own,
    /// behind a relay of its own.
    pub(crate) fn reach_s3(&mut self) -> (String, Gate) {
        let gate = Gate::to(server());
        self.set_env("AWS_ACCESS_KEY_ID", KEY);
        self.set_env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        self.set_env("PULUMI_CONFIG_PASSPHRASE", "shared");
        let options = "disableSSL=true&s3ForcePathStyle=true&region=us-east-1";
        (format!("s3://bucket/{}?endpoint={}&{options}", self.name, gate.address), gate)
    }

    /// Keeps its state on the server.
    pub(crate) fn use_s3(&mut self) -> Gate {
        let (url, gate) = self.reach_s3();
        self.set_env("PULUMI_BACKEND_URL", url);
        gate
    }
}
