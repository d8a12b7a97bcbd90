//! An inline program: a function in the Automation API client that started plumb.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use plumb_core::{Monitor, Problem};
use tokio_util::sync::CancellationToken;

use super::{
    connect, request,
    verdict::{Answer, Place, judge},
};
use crate::{Launch, server::Session, verdict::interrupted, wire::proto::RunRequest};

#[derive(Debug)]
pub(crate) struct Inline {
    address: SocketAddr,
    dir: PathBuf,
}

impl Inline {
    pub(crate) fn new(address: &str, dir: PathBuf) -> Result<Self, Problem> {
        Ok(Self { address: loopback(address)?, dir })
    }

    pub(crate) async fn run(
        &self,
        launch: Launch,
        monitor: Arc<dyn Monitor>,
        cancel: &CancellationToken,
    ) -> Result<(), Problem> {
        let request = request(&launch);
        let session = Session::new(launch, self.dir.clone(), monitor);
        let call = async {
            let mut client = connect("the inline program", self.address).await?;
            let address = session.loopback_address().await?;
            // The SDKs take the first argument for the engine's address.
            let args = vec![address.clone()];
            let request = RunRequest { args, monitor_address: address, ..request };
            Ok::<_, Problem>(Answer::from(client.run(request).await))
        };
        let answer = session.serve_during(cancel.run_until_cancelled(call)).await;
        let answer = answer.filter(|_| !cancel.is_cancelled()).ok_or_else(interrupted)??;
        let traffic = *session.traffic();
        judge(answer, Place::InProcess, traffic)
    }
}

/// The client is sent the configuration, secrets included, without encryption.
fn loopback(address: &str) -> Result<SocketAddr, Problem> {
    let parsed = match address.strip_prefix("localhost:") {
        Some(port) => port.parse().ok().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
        None => address.parse().ok(),
    };
    parsed.filter(|it| it.ip().is_loopback() && it.port() != 0).ok_or_else(|| {
        Problem::new(format!("the inline program's address `{address}` is not a loopback address"))
            .detail("The program is sent the stack's secrets, so it must be on this machine.")
            .hint("give it as `127.0.0.1:<port>`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_port_of_this_machine_is_accepted() {
        for address in ["127.0.0.1:4000", "localhost:4000", "[::1]:4000"] {
            assert_eq!(loopback(address).unwrap().port(), 4000);
        }
        for address in ["192.0.2.1:80", "0.0.0.0:80", "example.com:80", "127.0.0.1", "localhost:0"]
        {
            assert!(loopback(address).unwrap_err().message.contains(address));
        }
    }
}
