//! Programs that another process runs, when asked through its `LanguageRuntime` service.

mod find;
mod inline;
mod stock;
mod verdict;

use std::net::SocketAddr;

use plumb_core::{MAX_INPUT_BYTES, Problem};
use tonic::transport::{Channel, Endpoint};

pub(crate) use self::{
    inline::Inline,
    stock::{Foreign, Stock},
};
use crate::{
    launch::{Launch, ORGANIZATION},
    wire::proto::{RunRequest, language_runtime_client::LanguageRuntimeClient},
};

type Client = LanguageRuntimeClient<Channel>;

/// Connects to `who`, which listens at `address`.
async fn connect(who: &str, address: SocketAddr) -> Result<Client, Problem> {
    let channel = async { Endpoint::from_shared(format!("http://{address}"))?.connect().await };
    let channel = channel
        .await
        .map_err(|error| Problem::caused(format!("cannot reach {who} at {address}"), &error))?;
    Ok(Client::new(channel).max_decoding_message_size(MAX_INPUT_BYTES))
}

/// The part of a request to run that does not depend on where the program is.
fn request(launch: &Launch) -> RunRequest {
    RunRequest {
        organization: ORGANIZATION.to_owned(),
        project: launch.project.to_string(),
        stack: launch.stack.to_string(),
        config: launch.config_on_wire(),
        config_secret_keys: launch.secret_keys_on_wire(),
        dry_run: launch.dry_run,
        parallel: launch.parallel_on_wire(),
        ..RunRequest::default()
    }
}
