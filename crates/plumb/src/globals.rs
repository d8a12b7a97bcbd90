//! The flags that every command takes.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use crate::{display::Color, env};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// Look for the project in this folder, and above it
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub(crate) cwd: Option<PathBuf>,
    /// The stack to use [default: $PULUMI_STACK, else the selected one]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(crate) stack: Option<String>,
    /// Use this file in place of Pulumi.<stack>.yaml
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config_file: Option<PathBuf>,
    /// Rehearse against a local Kubernetes control plane, with separate state
    #[arg(long, global = true, env = env::SANDBOX, value_parser = BoolishValueParser::new())]
    pub(crate) sandbox: bool,
    /// Never ask a question
    #[arg(long, global = true)]
    pub(crate) non_interactive: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: Color,
    /// The level of Pulumi's own log. Only `whoami` says more for it.
    #[arg(short, long, global = true, hide = true, num_args = 0..=1, default_missing_value = "1")]
    pub(crate) verbose: Option<u32>,
    #[command(flatten)]
    _logging: Logging,
}

// Switches for Pulumi's own log, which the Automation API sends. plumb keeps no such log.
#[derive(Clone, Debug, clap::Args)]
struct Logging {
    #[arg(long = "debug", global = true, hide = true)]
    _debug: bool,
    #[arg(long = "logflow", global = true, hide = true)]
    _logflow: bool,
    #[arg(long = "logtostderr", global = true, hide = true)]
    _logtostderr: bool,
    #[arg(long = "tracing", global = true, hide = true)]
    _tracing: Option<String>,
}
