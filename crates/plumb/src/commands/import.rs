use std::path::{Path, PathBuf};

use plumb_core::Problem;

use crate::{
    context::Context,
    deploy::{
        self, Consent, Options, Request, Switch as _, Verb,
        import::{Destination, Imports, List, Wanted},
    },
};

/// Make existing objects the stack's, without changing them
///
/// plumb generates no code. It prints the inputs that the program must declare from then on.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The resource's type, such as kubernetes:core/v1:ConfigMap
    #[arg(value_name = "TYPE", required_unless_present_any = ["file", "from"])]
    token: Option<String>,
    /// Its name in the program
    #[arg(required_unless_present_any = ["file", "from"])]
    name: Option<String>,
    /// The object's id, such as <namespace>/<name>
    #[arg(required_unless_present_any = ["file", "from"])]
    id: Option<String>,
    /// Import the resources that this JSON file lists
    #[arg(short, long, conflicts_with_all = ["token", "parent", "provider"])]
    file: Option<PathBuf>,
    /// The resource's parent
    #[arg(long, value_name = "[NAME=]URN")]
    parent: Option<String>,
    /// The provider resource that reaches it [default: the default provider]
    #[arg(long, value_name = "[NAME=]URN")]
    provider: Option<String>,
    /// Protect what is imported from deletion [default: true]
    #[arg(switch = "protect")]
    protect: Option<bool>,
    /// Write what the program must declare to this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Say what the program must declare [default: true]
    #[arg(switch = "generate-code")]
    generate_code: Option<bool>,
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
    /// Go ahead without a plan, and so without asking
    #[arg(long)]
    skip_preview: bool,
    /// Show the plan, and change nothing
    #[arg(long, conflicts_with = "skip_preview")]
    preview_only: bool,
    #[command(flatten)]
    options: Options,
    #[arg(long, hide = true)]
    from: Option<String>,
    #[arg(long, hide = true)]
    properties: Option<String>,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> Result<(), Problem> {
        deploy::refuse(&[
            ("--from", self.from.is_some()),
            ("--properties", self.properties.is_some()),
        ])?;
        let list = match &self.file {
            Some(path) => read(&cx.path(path))?,
            None => List {
                name_table: None,
                resources: vec![Wanted {
                    token: self.token.unwrap_or_default(),
                    name: self.name.unwrap_or_default(),
                    id: self.id,
                    parent: self.parent.map(without_name),
                    provider: self.provider.map(without_name),
                    ..Wanted::default()
                }],
            },
        };
        let declarations = match (self.generate_code, self.out) {
            (Some(false), _) => Destination::Nowhere,
            (_, Some(path)) => Destination::File(cx.path(&path)),
            (_, None) => Destination::Screen,
        };
        let imports = Imports { list, protect: self.protect != Some(false), declarations };
        let Self { yes, skip_preview, preview_only, .. } = self;
        let consent = Consent { yes, skip_preview, preview_only };
        deploy::run(cx, &Request::new(Verb::Import(imports), consent, self.options)).await
    }
}

/// The name before a URN is for Pulumi's generated code.
fn without_name(text: String) -> String {
    match text.split_once('=') {
        Some((_, urn)) if !text.starts_with("urn:") => urn.to_owned(),
        _ => text,
    }
}

fn read(path: &Path) -> Result<List, Problem> {
    let failed = |error: &dyn std::error::Error| {
        Problem::caused(format!("cannot read the import file {}", path.display()), error)
    };
    let text = std::fs::read_to_string(path).map_err(|error| failed(&error))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        failed(&error).hint(r#"write it as {"resources": [{"type": "…", "name": "…", "id": "…"}]}"#)
    })
}
