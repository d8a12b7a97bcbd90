//! What every component is written with.

#[macro_use]
mod val;

mod child;
mod inputs;
mod pin;
mod shape;
mod site;

use futures::future::join_all;
use plumb_core::{Problem, package::Package};

pub(crate) use self::{
    child::{Child, Resource},
    inputs::Inputs,
    shape::{Shape, TAGS, TEXTS},
    site::Site,
    val::{Props, Val, spelt},
};

/// Why a component goes no further.
#[derive(Debug)]
pub(crate) enum Halt {
    /// Which children it has depends on a value that is not known yet.
    Veiled,
    Refused(Problem),
    /// A child has failed or was skipped.
    Child,
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

/// Takes steps at the same time. Unlike `try_join!`, it drops none because another has failed.
macro_rules! together {
    ($($name:ident = $step:expr),+ $(,)?) => {
        let ($($name,)+) = futures::join!($($step),+);
        let ($($name,)+) = ($($name?,)+);
    };
}

/// As `together!`, for any number of like steps.
pub(crate) async fn all<T>(
    steps: Vec<impl Future<Output = Result<T, Halt>>>,
) -> Result<Vec<T>, Halt> {
    join_all(steps).await.into_iter().collect()
}

/// Takes a step if there is one.
pub(crate) async fn maybe<T>(
    step: Option<impl Future<Output = Result<T, Halt>>>,
) -> Result<Option<T>, Halt> {
    match step {
        Some(step) => step.await.map(Some),
        None => Ok(None),
    }
}

/// Whether the program's SDK is from before this major and minor version.
pub(crate) fn predates(package: &Package, version: [u32; 2]) -> bool {
    let numbers = package.version.iter().flat_map(|it| it.trim_start_matches('v').split('.'));
    let numbers: Vec<u32> = numbers.map_while(|it| it.parse().ok()).collect();
    numbers.len() >= 2 && numbers[..2] < version[..]
}

pub(crate) fn stock_hint(package: &str) -> String {
    format!("to use Pulumi's own plugin, add `{package}` to the setting `plumb:stockPlugins`")
}

/// What JSON text says, however it is laid out.
pub(crate) fn as_json(text: &str) -> Option<serde_json::Value> {
    serde_json::from_str(text).ok()
}
