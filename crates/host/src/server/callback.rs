//! Calls into a program's own code.

use std::collections::HashMap;

use plumb_core::{MAX_INPUT_BYTES, Problem};
use prost::Message;
use tonic::{
    Code,
    transport::{Channel, Endpoint},
};

use crate::wire::{
    log,
    proto::{self, CallbackInvokeRequest, callbacks_client::CallbacksClient},
};

/// The connections to SDKs' callback servers, by address.
#[derive(Default)]
pub(super) struct Connections(HashMap<String, Channel>);

impl Connections {
    /// Connects on the first call.
    pub(super) fn callback(&mut self, sent: proto::Callback) -> Result<Callback, Problem> {
        let proto::Callback { target, token } = sent;
        let endpoint = Endpoint::from_shared(format!("http://{target}")).map_err(|error| {
            Problem::caused(format!("`{target}` is not the address of a callback"), &error)
        })?;
        let channel = self.0.entry(target).or_insert_with(|| endpoint.connect_lazy());
        Ok(Callback { channel: channel.clone(), token })
    }
}

/// A function of the program's.
#[derive(Clone)]
pub(super) struct Callback {
    channel: Channel,
    token: String,
}

impl Callback {
    /// An error is the function's own, or says that it could not be reached.
    pub(super) async fn call<A: Message + Default>(
        &self,
        request: impl Message,
    ) -> Result<A, String> {
        let request =
            CallbackInvokeRequest { token: self.token.clone(), request: request.encode_to_vec() };
        let mut client =
            CallbacksClient::new(self.channel.clone()).max_decoding_message_size(MAX_INPUT_BYTES);
        match client.invoke(request).await {
            Ok(answer) => A::decode(&answer.get_ref().response[..]).map_err(|it| it.to_string()),
            Err(status) if status.code() == Code::Unavailable => {
                Err("the program that has its code is no longer running".into())
            }
            Err(status) => Err(log::tidy_error(status.message())),
        }
    }
}
