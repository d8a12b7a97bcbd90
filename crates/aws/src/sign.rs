//! Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{self, SignableBody, SignableRequest, SigningSettings},
    sign::v4::SigningParams,
};
use plumb_core::Problem;

use crate::Session;

impl Session {
    /// Signs `request` in its headers, for sending now.
    pub(crate) async fn sign(
        &self,
        request: &mut http::Request<Vec<u8>>,
        service: &str,
        region: &str,
    ) -> Result<(), Problem> {
        let credentials = self.credentials().await?;
        let signer = Signer { credentials, service, region, time: SystemTime::now() };
        signer.sign(request, SigningSettings::default())
    }
}

/// Who signs, for what, and when.
pub(crate) struct Signer<'a> {
    pub(crate) credentials: Credentials,
    pub(crate) service: &'a str,
    pub(crate) region: &'a str,
    pub(crate) time: SystemTime,
}

impl Signer<'_> {
    /// Signs `request` with all its headers. `settings` may put the signature in the query.
    pub(crate) fn sign(
        self,
        request: &mut http::Request<Vec<u8>>,
        settings: SigningSettings,
    ) -> Result<(), Problem> {
        let failed =
            |error: &dyn std::error::Error| Problem::caused("cannot sign a request", error);
        let identity = self.credentials.into();
        let params = SigningParams::builder()
            .identity(&identity)
            .name(self.service)
            .region(self.region)
            .time(self.time)
            .settings(settings);
        let params = params.build().map_err(|it| failed(&it))?.into();
        let headers = request.headers().iter();
        let headers = headers.filter_map(|(name, it)| Some((name.as_str(), it.to_str().ok()?)));
        let (method, uri) = (request.method().as_str(), request.uri().to_string());
        let (instructions, _) =
            SignableRequest::new(method, uri, headers, SignableBody::Bytes(request.body()))
                .and_then(|signable| http_request::sign(signable, &params))
                .map_err(|it| failed(&it))?
                .into_parts();
        instructions.apply_to_request_http1x(request);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The case `get-vanilla` of AWS's test suite for signers.
    #[test]
    fn a_signature_is_the_one_that_aws_publishes() {
        let secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
        let signer = Signer {
            credentials: Credentials::new("AKIDEXAMPLE", secret, None, None, "test"),
            service: "service",
            region: "us-east-1",
            time: SystemTime::UNIX_EPOCH + Duration::from_secs(1_440_938_160),
        };
        let mut request =
            http::Request::get("https://example.amazonaws.com/").body(Vec::new()).unwrap();
        signer.sign(&mut request, SigningSettings::default()).unwrap();
        let signature = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
        assert!(request.headers()["authorization"].to_str().unwrap().ends_with(signature));
    }
}
