//! The properties of AWS SDK 5 and 6 that the pinned provider has in another form.
//!
//! Those that merely have another name or shape are in the tables of `names`.

use std::borrow::Cow;

use plumb_core::{Map, Problem};

/// `properties` as the pinned provider has them. Outputs are never refused.
pub(crate) fn modernise<'a>(
    _type_name: &str,
    properties: &'a Map,
    _are_outputs: bool,
) -> Result<Cow<'a, Map>, Problem> {
    Ok(Cow::Borrowed(properties))
}

/// Adds the outputs that the program's SDK has and the pinned provider has not.
pub(crate) fn add_outputs(_type_name: &str, _sdk: Option<u32>, _outputs: &mut Map) {}
