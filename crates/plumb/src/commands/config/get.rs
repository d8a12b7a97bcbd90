use plumb_core::Problem;

use super::Described;
use crate::{
    context::Context,
    project::{Address, settings},
    stacks::Keys,
};

/// Print one value as the program gets it, secrets in clear
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// `name` for the project's own keys, or `namespace:name`
    key: String,
    /// Read the key as a path into a list or map, such as `db.hosts[0]`
    #[arg(long)]
    path: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (stacks, stack) = super::open(cx).await?;
        let address = Address::parse(&self.key, self.path, &stacks.project.name)?;
        let file = stacks.project.stack_file(&stack)?;
        let needed = file.is_secret(&address);
        let decrypt = Keys::new(cx, &stacks.home).decrypter(&file, needed).await?;
        let setting = settings::one(&stacks.project, &file, &address, &decrypt)?;
        let setting = setting.ok_or_else(|| {
            Problem::new(format!("configuration key '{}' not found for stack '{stack}'", self.key))
                .hint(format!("`plumb config -s {stack}` lists the keys"))
        })?;
        super::warn(cx, &setting);
        if self.json {
            cx.ui.json(&serde_json::json!(Described::from(setting)));
        } else {
            cx.ui.value(&setting.text);
        }
        Ok(())
    }
}
