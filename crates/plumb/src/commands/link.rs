use std::path::PathBuf;

use plumb_core::Problem;

use crate::context::Context;

/// The command that the Automation API runs.
pub(super) const NAME: &str = "pulumi";

/// Make DIR/pulumi a link to plumb, so that Automation API scripts run it
///
/// Put DIR first on the PATH of those scripts. Nothing is overwritten.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder. It is created if it is missing
    dir: PathBuf,
}

impl Args {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        let failed = |error| Problem::caused("cannot make the link", &error);
        let plumb = std::env::current_exe().and_then(fs_err::canonicalize).map_err(failed)?;
        let folder = cx.path(&self.dir);
        let link = folder.join(NAME);
        fs_err::create_dir_all(&folder).map_err(failed)?;
        match fs_err::os::unix::fs::symlink(&plumb, &link) {
            Ok(()) => {}
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                return Err(failed(error));
            }
            Err(_) if link.canonicalize().is_ok_and(|target| target == plumb) => {}
            Err(_) => {
                return Err(Problem::new(format!(
                    "{} exists, and is not this plumb",
                    link.display()
                ))
                .detail("It was left as it is.")
                .hint("name another folder, or remove the file first"));
            }
        }
        cx.ui.note(format!("{} runs plumb. For scripts to find it:", link.display()));
        cx.ui.note(format!("  export PATH=\"{}:$PATH\"", folder.display()));
        Ok(())
    }
}
