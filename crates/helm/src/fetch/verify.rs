//! The provenance of an archive on this machine. That of a download is checked as it comes.

use std::path::Path;

use plumb_core::{Problem, Secret, digest, provider::Memos};

use super::private::Private;
use crate::{Helm, Source};

impl Helm {
    /// Helm is asked once for the same archive, provenance file and keyring.
    pub(super) async fn verify(
        &self,
        archive: &Path,
        source: &Source,
        memos: &dyn Memos,
    ) -> Result<(), Problem> {
        let failure = format!("cannot verify the chart `{}`", source.chart);
        if archive.is_dir() {
            return Err(Problem::new(failure)
                .detail("Only an archive has a provenance file, and this is a folder.")
                .hint("sign it with `helm package --sign`, or leave out `verify`"));
        }
        let mut all = digest(source.keyring.as_deref().unwrap_or_default());
        for path in [archive, &archive.with_added_extension("prov")] {
            all += &digest(fs_err::read(path).map_err(|error| Problem::caused(&failure, &error))?);
        }
        let key = format!("chart-verified {:.32}", digest(all));
        if memos.get(&key).is_none() {
            let helm = Private::new(self, source).await?;
            let mut command = helm.command();
            helm.add_keyring(command.arg("verify"))?;
            command.arg("--").arg(archive);
            helm.run(command, &failure).await?;
        }
        memos.keep(&key, Secret::new("".into()));
        Ok(())
    }
}
