use std::collections::BTreeMap;

use plumb_core::{Problem, Secret};

use super::Described;
use crate::{
    context::Context,
    display::{Stream, text},
    project::settings::{self, Decrypt},
    stacks::Keys,
};

#[derive(Debug, clap::Args)]
pub(super) struct Listing {
    /// Print JSON
    #[arg(short, long)]
    json: bool,
    /// Print secrets in clear
    #[arg(long)]
    show_secrets: bool,
}

impl Listing {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        let (stacks, stack) = super::open(cx).await?;
        let file = stacks.project.stack_file(&stack)?;
        let needed = self.show_secrets && !file.ciphertexts().is_empty();
        let decrypt = Keys::new(cx, &stacks.home).decrypter(&file, needed).await?;
        let mask = |_: &str| Some(Secret::MASK.to_owned());
        let decrypt: Decrypt<'_> = if self.show_secrets { &decrypt } else { &mask };
        let settings = settings::each(&stacks.project, &file, decrypt)?;
        settings.iter().for_each(|(_, setting)| super::warn(cx, setting));

        if self.json {
            let described = settings.into_iter().map(|(key, setting)| {
                let shown = self.show_secrets || setting.secrets.is_empty();
                let hidden = Described { secret: true, ..Described::default() };
                (key.to_string(), if shown { setting.into() } else { hidden })
            });
            cx.ui.json(&serde_json::json!(described.collect::<BTreeMap<_, _>>()));
            return Ok(());
        }
        let rows = settings.into_iter().map(|(key, setting)| match key.parts() {
            (own, name) if own == stacks.project.name.as_str() => [name.into(), setting.text],
            _ => [key.to_string(), setting.text],
        });
        cx.ui.lines(Stream::Out, &text::table(["KEY", "VALUE"], rows.collect()));
        Ok(())
    }
}
