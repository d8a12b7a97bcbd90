//! AWS KMS, as the keeper of a stack's own key.

mod address;

use std::time::Duration;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use plumb_core::{Problem, Secret};
use serde_json::{Value as Json, json};

pub use self::address::KmsKey;
use crate::Session;

/// How long KMS may stay silent.
const PATIENCE: Duration = Duration::from_secs(20);
/// Before each further try of a call that may work later.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// Why one try failed.
enum Fault {
    Passing(Problem),
    Lasting(Problem),
}

impl KmsKey {
    /// Encrypts a few bytes.
    pub async fn encrypt(&self, plaintext: &Secret<Vec<u8>>) -> Result<Vec<u8>, Problem> {
        let body = json!({"KeyId": self.id, "Plaintext": STANDARD.encode(plaintext.expose())});
        self.call("Encrypt", body, "CiphertextBlob").await
    }

    /// Reverses [`Self::encrypt`]. The ciphertext names its key, so an alias may since have moved.
    pub async fn decrypt(&self, ciphertext: &[u8]) -> Result<Secret<Vec<u8>>, Problem> {
        let body = json!({"CiphertextBlob": STANDARD.encode(ciphertext)});
        self.call("Decrypt", body, "Plaintext").await.map(Secret::new)
    }

    /// Returns the bytes in one `field` of the answer.
    async fn call(&self, action: &str, mut body: Json, field: &str) -> Result<Vec<u8>, Problem> {
        if !self.context.is_empty() {
            body["EncryptionContext"] = json!(self.context);
        }
        let (session, mut pauses) = (Session::load(self.choice.clone()).await, PAUSES.into_iter());
        let answer = loop {
            match (send(&session, action, &body).await, pauses.next()) {
                (Ok(answer), _) => break Ok(answer),
                (Err(Fault::Passing(_)), Some(pause)) => tokio::time::sleep(pause).await,
                (Err(Fault::Passing(why) | Fault::Lasting(why)), _) => break Err(why),
            }
        };
        let bytes = answer.and_then(|answer| {
            let bytes = answer[field].as_str().and_then(|text| STANDARD.decode(text).ok());
            bytes.ok_or_else(|| Problem::new(format!("the answer has no `{field}`")))
        });
        bytes.map_err(|why| Problem {
            message: format!("cannot use the KMS key `{}`: {}", self.id, why.message),
            ..why
        })
    }
}

async fn send(session: &Session, action: &str, body: &Json) -> Result<Json, Fault> {
    let request = request(session, action, body).await.map_err(Fault::Lasting)?;
    let origin = request.url().origin().ascii_serialization();
    let exchange = async {
        let response = plumb_tools::http::client(request.url(), PATIENCE)?.execute(request).await?;
        Ok((response.status(), response.bytes().await?))
    };
    let (status, bytes) = exchange.await.map_err(|error: reqwest::Error| {
        let problem = Problem::caused(format!("{origin} does not answer"), &error.without_url());
        Fault::Passing(problem.hint("check the network, the region and the endpoint"))
    })?;
    let answer: Json = serde_json::from_slice(&bytes).unwrap_or_default();
    if status.is_success() {
        return Ok(answer);
    }
    let kind = answer["__type"].as_str().and_then(|it| it.rsplit('#').next());
    let mut problem =
        Problem::new(format!("{origin} answered {}", kind.unwrap_or(status.as_str())));
    let said = answer["message"].as_str().or(answer["Message"].as_str());
    problem.details.extend(said.filter(|it| !it.is_empty()).map(Into::into));
    Err(match kind {
        Some("ThrottlingException") => Fault::Passing(problem),
        _ if status.is_server_error() => Fault::Passing(problem),
        Some("InvalidCiphertextException") => Fault::Lasting(problem.hint(
            "`encryptedkey` and the `context_` options must be as they were when the key was made",
        )),
        _ => Fault::Lasting(problem.hint(format!(
            "check the key, its region, and that the credentials allow `kms:{action}`"
        ))),
    })
}

async fn request(
    session: &Session,
    action: &str,
    body: &Json,
) -> Result<reqwest::Request, Problem> {
    let region = session.region().ok_or_else(|| {
        Problem::new("no region is set").hint("add `?region=` to its address, or set AWS_REGION")
    })?;
    let url = session.url("KMS", region)?;
    let unfit = || Problem::new("the endpoint is no HTTP address");
    let mut request = http::Request::post(url.as_str())
        .header("content-type", "application/x-amz-json-1.1")
        .header("x-amz-target", format!("TrentService.{action}"))
        .body(body.to_string().into_bytes())
        .map_err(|_| unfit())?;
    session.sign(&mut request, "kms", region).await?;
    request.try_into().map_err(|_| unfit())
}
