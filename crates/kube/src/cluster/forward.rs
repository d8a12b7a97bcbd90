//! Sends another program's request under this connection's credentials and limits.

use std::io;

use http::{HeaderValue, Method, Request, Response, header};
use http_body_util::BodyExt as _;
use plumb_helm::{Body, Bytes};

use super::{Api, ApiError};

impl Api {
    /// The answer as it came, or why none did. With it comes what it means, if it is a failure.
    pub(crate) async fn forward(
        &self,
        request: &Request<Bytes>,
    ) -> (Result<Response<Body>, String>, Option<ApiError>) {
        match self.exchange(request).await {
            Ok((answer, error)) => (Ok(answer), error),
            Err(error) => (Err(error.to_string()), Some(error)),
        }
    }

    async fn exchange(
        &self,
        request: &Request<Bytes>,
    ) -> Result<(Response<Body>, Option<ApiError>), ApiError> {
        let mut copy = Request::new(request.body().clone().into());
        (*copy.method_mut(), *copy.uri_mut()) = (request.method().clone(), request.uri().clone());
        // Who asks, and how the answer travels, is this connection's business.
        for name in [header::ACCEPT, header::CONTENT_TYPE] {
            if let Some(value) = request.headers().get(&name) {
                copy.headers_mut().insert(name, value.clone());
            }
        }
        // A client that prefers protobuf reads JSON too, and a refusal must be understood here.
        if request.method() != Method::GET {
            copy.headers_mut().insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        }

        let exchange = async {
            let (head, body) = self.client.send(copy).await?.into_parts();
            if head.status.is_success() {
                let body = body.map_err(io::Error::other).boxed_unsync();
                return Ok((Response::from_parts(head, body), None));
            }
            let bytes = body.collect_bytes().await?;
            let error = ApiError::answered(head.status.as_u16(), &bytes);
            Ok::<_, kube::Error>((
                Response::from_parts(head, plumb_helm::whole(bytes)),
                Some(error),
            ))
        };
        let ((mut answer, error), place) = self.limited(exchange).await?;
        place.answered(answer.status());
        *answer.version_mut() = request.version();
        Ok((answer, error))
    }
}
