//! What the emulator has forgotten, while the sandbox's stacks still record it.
//!
//! Its life between two stops is a generation. Each stack is noted with the generation in which it
//! last ran, and each cluster's address with the one in which it was handed out.

use plumb_core::Problem;

use super::folder::{self, Folder};
use crate::{Sandbox, failure::cannot, layout};

/// What one stack has lost since it last ran.
#[derive(Debug)]
pub struct Losses {
    folder: Folder,
    owner: String,
    generation: u64,
    last_run: Option<u64>,
}

impl Sandbox {
    /// The losses of the stack with this lasting id. The sandbox must be running.
    pub fn losses(&self, owner: &str) -> Result<Losses, Problem> {
        let folder = Folder::of(&self.layout);
        let generation = folder.generation().map_err(cannot("look at"))?;
        let last_run = layout::read_json(&folder.stack(owner)).map_err(cannot("look at"))?;
        Ok(Losses { folder, owner: owner.into(), generation, last_run })
    }

    /// Whether `server` is the URL of an EKS cluster of this sandbox, or was since the last reset.
    pub fn has_endpoint(&self, server: &str) -> bool {
        port(server).is_some_and(|port| Folder::of(&self.layout).endpoint(port).exists())
    }
}

impl Losses {
    /// Whether every AWS resource that the stack records is gone.
    pub fn has_resources(&self) -> bool {
        self.last_run.is_some_and(|last_run| last_run != self.generation)
    }

    /// Whether `server` is the URL of a cluster that went with an emulator.
    pub fn has_cluster(&self, server: &str) -> bool {
        let born = port(server).map(|port| layout::read_json::<u64>(&self.folder.endpoint(port)));
        matches!(born, Some(Ok(Some(born))) if born != self.generation)
    }

    /// Notes that the stack's stored state has nothing that was lost.
    pub fn settle(self) -> Result<(), Problem> {
        if self.last_run == Some(self.generation) {
            return Ok(());
        }
        folder::put(&self.folder.stack(&self.owner), &self.generation).map_err(cannot("write to"))
    }
}

fn port(server: &str) -> Option<u16> {
    let port = server.strip_prefix("https://127.0.0.1:")?.trim_end_matches('/');
    port.parse().ok().filter(|_| port.bytes().all(|it| it.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_is_told_of_a_loss_until_it_has_settled_and_an_address_is_known_for_good() {
        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::new(home.path().into());
        let (folder, server) = (Folder::of(&sandbox.layout), "https://127.0.0.1:4000");
        let lost = |owner| {
            let losses = sandbox.losses(owner).unwrap();
            (losses.has_resources(), losses.has_cluster(server))
        };
        sandbox.losses("old").unwrap().settle().unwrap();
        folder.clear().unwrap();
        folder::put(&folder.endpoint(4000), &0).unwrap();
        assert_eq!(lost("old"), (false, false));

        fs_err::create_dir(folder.live()).unwrap();
        folder.clear().unwrap();
        assert_eq!([lost("old"), lost("new")], [(true, true), (false, true)]);
        sandbox.losses("old").unwrap().settle().unwrap();
        assert_eq!(lost("old"), (false, true));

        assert!(sandbox.has_endpoint(server) && sandbox.has_endpoint("https://127.0.0.1:4000/"));
        for other in ["https://127.0.0.1:4001", "https://127.0.0.1:4000@a.invalid", "4000"] {
            assert!(!sandbox.has_endpoint(other), "{other}");
        }
    }
}
