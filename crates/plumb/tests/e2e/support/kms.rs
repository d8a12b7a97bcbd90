//! A stand-in for AWS KMS on loopback. Its ciphertexts only say what they were made of.

use std::{
    io::{BufRead as _, BufReader, Read as _, Write as _},
    net::{TcpListener, TcpStream},
    thread,
};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use serde_json::{Value as Json, json};

use super::Project;

impl Project {
    /// Starts a KMS that has the key `alias/ours`, and points the project's runs at it.
    pub(crate) fn use_kms(&mut self) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        self.set_env("AWS_ENDPOINT_URL", format!("http://{}", listener.local_addr().unwrap()));
        self.set_env("AWS_EC2_METADATA_DISABLED", "true");
        self.set_env("AWS_CONFIG_FILE", "/dev/null");
        self.set_env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null");
        self.set_env("AWS_ACCESS_KEY_ID", "tester");
        self.set_env("AWS_SECRET_ACCESS_KEY", "dummy");
        thread::spawn(move || listener.incoming().for_each(|client| serve(client.unwrap())));
    }
}

fn serve(mut client: TcpStream) {
    let mut reader = BufReader::new(&client);
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
    let header = |name| head.iter().find_map(|it| it.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("content-length: ").parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    let answer = match header("authorization: ").contains("/eu-west-1/kms/aws4_request") {
        true => answer(header("x-amz-target: "), &serde_json::from_slice(&body).unwrap()),
        false => Err("InvalidSignatureException"),
    };
    let (status, body) = answer.map_or_else(|it| (400, json!({"__type": it})), |it| (200, it));
    write!(client, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}").unwrap();
}

fn answer(target: &str, request: &Json) -> Result<Json, &'static str> {
    match target {
        "TrentService.Encrypt" if request["KeyId"] == "alias/ours" => {
            Ok(json!({"CiphertextBlob": STANDARD.encode(request.to_string())}))
        }
        "TrentService.Decrypt" => {
            let blob = STANDARD.decode(request["CiphertextBlob"].as_str().unwrap()).unwrap();
            let made: Json = serde_json::from_slice(&blob).unwrap();
            let fits = made["EncryptionContext"] == request["EncryptionContext"];
            fits.then_some(made).ok_or("InvalidCiphertextException")
        }
        _ => Err("NotFoundException"),
    }
}
