//! A provider's schemas. They are asked for once, kept in a file, and decoded as they are needed.

use std::{
    collections::HashMap,
    io::{self, Write as _},
    path::Path,
    sync::{Arc, Mutex},
};

use plumb_core::{Problem, TypeToken, lock};
use prost::{Message as _, bytes::Bytes};

use super::proto;
use crate::{
    Package,
    names::{self, Names},
    schema::Schema,
};

/// A token, and the major version of the SDK that it comes from.
type Key = (String, Option<u32>);

pub(crate) struct Catalog {
    package: Package,
    schemas: proto::Schemas,
    decoded: Mutex<HashMap<Key, Arc<Schema>>>,
}

impl Catalog {
    pub(super) fn new(package: Package, schemas: proto::Schemas) -> Self {
        Self { package, schemas, decoded: Mutex::default() }
    }

    /// `None` if the file is missing or damaged.
    pub(super) fn load(package: Package, file: &Path) -> Option<Self> {
        let mut bytes = Bytes::from(fs_err::read(file).ok()?);
        let schemas = proto::Schemas::decode_length_delimited(&mut bytes).ok()?;
        (!schemas.resource_schemas.is_empty()).then(|| Self::new(package, schemas))
    }

    /// The file appears whole or not at all.
    pub(super) fn save(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        fs_err::create_dir_all(folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;
        partial.write_all(&self.schemas.encode_length_delimited_to_vec())?;
        partial.persist(file)?;
        Ok(())
    }

    pub(crate) fn settings(&self) -> Result<Arc<Schema>, Problem> {
        let token = format!("pulumi:providers:{}", self.package);
        self.decode((token, None), names::SETTINGS, |_| Some(&self.schemas.provider))
    }

    pub(crate) fn resource(
        &self,
        token: &TypeToken,
        sdk: Option<u32>,
    ) -> Result<Arc<Schema>, Problem> {
        let find = |name: &str| self.schemas.resource_schemas.get(name);
        self.decode((token.to_string(), sdk), &names::key(token), find)
    }

    pub(crate) fn function(
        &self,
        token: &TypeToken,
        sdk: Option<u32>,
    ) -> Result<Arc<Schema>, Problem> {
        let find = |name: &str| self.schemas.data_source_schemas.get(name);
        self.decode((token.to_string(), sdk), &names::key(token), find)
    }

    fn decode<'a>(
        &self,
        key: Key,
        line: &str,
        find: impl Fn(&str) -> Option<&'a Bytes>,
    ) -> Result<Arc<Schema>, Problem> {
        let mut decoded = lock(&self.decoded);
        if let Some(schema) = decoded.get(&key) {
            return Ok(schema.clone());
        }
        let (package, (token, sdk)) = (self.package, &key);
        let found = Names::find(package, line, *sdk).and_then(|it| Some((find(it.type_name)?, it)));
        let (bytes, names) = found.ok_or_else(|| package.lacks(format_args!("`{token}`")))?;
        let wire = proto::Schema::decode(bytes.clone()).map_err(|error| {
            Problem::caused(format!("cannot read the schema of `{token}`"), &error)
                .hint("delete the folder `terraform-schemas` in plumb's cache")
        })?;
        let schema = Arc::new(Schema::new(package, token, &wire, &names));
        Ok(decoded.entry(key).or_insert(schema).clone())
    }
}
