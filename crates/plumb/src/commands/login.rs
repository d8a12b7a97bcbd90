use std::path::Path;

use plumb_core::{Problem, event::Severity};

use crate::{
    context::Context,
    home::Home,
    project,
    stacks::{
        self,
        backend::{self, Location},
    },
};

/// Choose where state is kept from now on; with no address, show where it is
///
/// PULUMI_BACKEND_URL and a project's `backend.url` win over it. Credentials are found as the
/// cloud's own command line finds them, and none is stored. No stack is moved.
#[derive(Debug, clap::Args)]
pub(crate) struct Login {
    /// file://DIR, s3://BUCKET/FOLDER, gs://BUCKET/FOLDER or azblob://CONTAINER/FOLDER
    #[arg(group = "backend")]
    url: Option<String>,
    /// The address, as a flag
    #[arg(short, long, value_name = "URL", group = "backend")]
    cloud_url: Option<String>,
    /// Short for file://~
    #[arg(short, long, group = "backend")]
    local: bool,
}

impl Login {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let Some(url) = self.url.or(self.cloud_url).or(self.local.then(|| "file://~".into()))
        else {
            let location = stacks::location(cx)?;
            reach(cx, &location).await?;
            cx.ui.value(&location.to_string());
            return Ok(());
        };
        let (home, backend) = (Home::locate()?, backend::parse(&url, &cx.path(Path::new(".")))?);
        reach(cx, &Location::Named(backend.clone(), String::new())).await?;
        project::save(&home.login(), &format!("{backend}\n"))?;
        cx.ui.note(format!("Logged in to {backend}."));
        if let Ok(Location::Named(other, origin)) = Location::of(cx.project().ok().as_ref(), &home)
            && other != backend
        {
            cx.ui
                .events()
                .say(Severity::Warning, format!("here, {origin} wins, and names {other}"));
        }
        Ok(())
    }
}

/// Forget the backend of `login`, and keep state in plumb's home again
#[derive(Debug, clap::Args)]
pub(crate) struct Logout {}

impl Logout {
    pub(super) fn run(self, cx: &Context) -> Result<(), Problem> {
        project::remove(&Home::locate()?.login())?;
        cx.ui.note("Logged out. The stacks in that backend stay there.");
        Ok(())
    }
}

async fn reach(cx: &Context, location: &Location) -> Result<(), Problem> {
    cx.signals.unless_stopped(location.open(cx).await?.projects()).await.map(drop)
}
