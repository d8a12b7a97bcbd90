//! moto's process: its start, its port and its end.

use std::{io, path::PathBuf, time::Duration};

use plumb_core::Problem;
use plumb_tools::process::Child;
use tokio::sync::Mutex;

use super::Moto;
use crate::{
    aws::{install::Program, net::Port},
    control::POLL,
    failure::with_last_words,
    layout::Layout,
    plane::START_TIMEOUT,
    server,
};

pub(in crate::aws) struct Process {
    child: Child,
    log: PathBuf,
    /// Its proxy and its Docker, so that it delivers no notification and runs no function.
    _nowhere: Port,
}

impl Process {
    pub(in crate::aws) async fn start(
        program: &Program,
        layout: &Layout,
    ) -> Result<(Self, Moto), Problem> {
        let mut process = Self::spawn(program, layout).map_err(|error| {
            Problem::caused(format!("cannot run `{}`", program.path.display()), &error)
        })?;
        let log = process.log.clone();
        let listening = async {
            loop {
                match announced_port(&fs_err::read_to_string(&log).unwrap_or_default()) {
                    Some(port) => return port,
                    None => tokio::time::sleep(POLL).await,
                }
            }
        };
        let port = tokio::select! {
            problem = process.death() => Err(problem),
            port = tokio::time::timeout(START_TIMEOUT, listening) => port.map_err(|_| {
                with_last_words(Problem::new("the sandbox's moto did not get ready"), &log)
            }),
        }?;
        Ok((process, Moto { port, turn: Mutex::new(()) }))
    }

    fn spawn(program: &Program, layout: &Layout) -> io::Result<Self> {
        let (log, nowhere) = (layout.log("moto"), Port::reserve()?);
        let closed = format!("http://127.0.0.1:{}", nowhere.number);
        let mut command = server::logged_command(&program.path, &log)?;
        command
            .args(&program.arguments)
            .args(["--host", "127.0.0.1", "--port", "0"])
            .envs(["http_proxy", "https_proxy", "DOCKER_HOST"].map(|name| (name, &closed)))
            .envs(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(|it| (it, "/dev/null")))
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("PYTHONSAFEPATH", "1")
            // A needless assertion keeps it from launching any version of a template but the first.
            .env("PYTHONOPTIMIZE", "1")
            .env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
            .env("MOTO_ACM_VALIDATION_WAIT", "0")
            .env("MOTO_DISABLE_GLOBAL_CORS", "true");
        Ok(Self { child: Child::spawn(command)?, log, _nowhere: nowhere })
    }

    pub(in crate::aws) async fn death(&mut self) -> Problem {
        let problem = server::ended("moto", &mut self.child).await;
        with_last_words(problem, &self.log)
            .hint("the next run that needs AWS starts it again, empty")
    }

    pub(in crate::aws) async fn stop(&mut self) {
        self.child.stop(Duration::ZERO).await;
    }
}

fn announced_port(log: &str) -> Option<u16> {
    let (_, rest) = log.split_once("Running on http://127.0.0.1:")?;
    rest.split_once(|it: char| !it.is_ascii_digit())?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_believed_once_it_is_written_in_full() {
        assert_eq!(announced_port("WARNING\n * Running on http://127.0.0.1:4123\n"), Some(4123));
        assert_eq!(announced_port(" * Running on http://127.0.0.1:41"), None);
    }
}
