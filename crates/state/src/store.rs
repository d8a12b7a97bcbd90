//! The stacks in one bucket: `state/<project>/<stack>/`.

use std::str::FromStr;

use futures::future::try_join_all;
use plumb_core::{Problem, ProjectName, StackName};

use crate::{Bucket, Notes, Stack, Tenant};

/// The stacks of every project in one place.
#[derive(Clone, Debug)]
pub struct Store {
    bucket: Bucket,
    tenant: Tenant,
}

impl Store {
    /// The store in `bucket`, whose leases go to `tenant`.
    pub fn new(bucket: Bucket, tenant: Tenant) -> Self {
        Self { bucket, tenant }
    }

    /// Whether it is a folder on this machine.
    pub fn is_local(&self) -> bool {
        self.bucket.is_local()
    }

    /// The projects that have or had a stack here, sorted.
    pub async fn projects(&self) -> Result<Vec<ProjectName>, Problem> {
        names_in(&self.state()).await
    }

    /// The stacks of `project`, sorted.
    pub async fn stacks(&self, project: &ProjectName) -> Result<Vec<StackName>, Problem> {
        let names = names_in(&self.state().within(project.as_str())).await?;
        let existing = async |name| {
            Ok::<_, Problem>(self.stack(project, &name).exists().await?.then_some(name))
        };
        Ok(try_join_all(names.into_iter().map(existing)).await?.into_iter().flatten().collect())
    }

    /// One stack, which need not exist.
    pub fn stack(&self, project: &ProjectName, name: &StackName) -> Stack {
        Stack::new(self.state().within(project.as_str()), name, self.tenant.clone())
    }

    /// The notes on one `topic`.
    pub fn notes(&self, topic: &str) -> Notes {
        Notes(self.bucket.within("notes").within(topic))
    }

    fn state(&self) -> Bucket {
        self.bucket.within("state")
    }
}

/// The folders of `bucket` whose names are valid, sorted.
async fn names_in<T: FromStr + Ord>(bucket: &Bucket) -> Result<Vec<T>, Problem> {
    let folders = bucket.folders().await?;
    let mut names: Vec<T> = folders.iter().filter_map(|name| name.parse().ok()).collect();
    names.sort();
    Ok(names)
}
