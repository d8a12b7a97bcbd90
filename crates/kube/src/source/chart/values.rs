//! A chart's values: its files in order, and then the program's own.

use plumb_core::{
    Events, Problem, Value,
    special::{Asset, Content},
    yaml,
};
use plumb_helm::Secrets;
use serde_json::{Value as Json, json};

use crate::source::{Sources, inputs::Inputs};

pub(crate) struct Values {
    pub(crate) json: Json,
    pub(crate) secrets: Secrets,
}

impl Sources {
    /// Takes `valueYamlFiles` and `values`.
    pub(crate) async fn take_values(&self, inputs: &mut Inputs) -> Result<Values, Problem> {
        let mut layers = Vec::new();
        for file in inputs.list("valueYamlFiles")? {
            let Value::Asset(asset) = file.exposed() else {
                return Err(inputs.must_be("valueYamlFiles", "a list of assets"));
            };
            let layer = Value::from(parse(asset, &self.read_asset(asset).await?)?);
            layers.push(if file.contains_secret() { layer.into_secret() } else { layer });
        }
        if let Some(mut own) =
            inputs.take("values", "an object", |it| it.as_object().map(|_| it.clone()))?
        {
            self.inline(&mut own).await?;
            layers.push(own);
        }
        Ok(Values::merged(layers, &self.events))
    }

    /// An asset stands for its text, and a resource for its id.
    async fn inline(&self, value: &mut Value) -> Result<(), Problem> {
        let mut left = vec![value];
        while let Some(value) = left.pop().map(Value::exposed_mut) {
            match value {
                Value::Array(items) => left.extend(items),
                Value::Object(map) => left.extend(map.values_mut()),
                Value::Reference(reference) => *value = reference.to_plain(),
                Value::Asset(asset) => {
                    let text = String::from_utf8(self.read_asset(asset).await?);
                    *value =
                        text.map_err(|_| Problem::new("an asset in `values` is not text"))?.into();
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn parse(file: &Asset, bytes: &[u8]) -> Result<Json, Problem> {
    let name = match &file.content {
        Content::Path(path) => format!("the values file `{path}`"),
        _ => "one of `valueYamlFiles`".to_owned(),
    };
    let unreadable =
        |error: &dyn std::error::Error| Problem::caused(format!("cannot read {name}"), error);
    let text = yaml::text(bytes).map_err(|error| unreadable(&error))?;
    let mut values = json!({});
    for document in yaml::documents::<Json>(&text).map_err(|error| unreadable(&error))?.0 {
        match document {
            Json::Null => {}
            Json::Object(_) => merge(&mut values, document),
            _ => return Err(Problem::new(format!("{name} does not hold an object"))),
        }
    }
    Ok(values)
}

impl Values {
    pub(crate) fn merged(layers: Vec<Value>, events: &Events) -> Self {
        let (mut json, mut secrets) = (json!({}), Secrets::default());
        for mut layer in layers {
            events.conceal(&layer);
            secrets.learn_marked(&layer);
            // The SDKs' older classes drop the marks.
            layer.walk_mut(&mut |part| {
                let known = match part {
                    Value::String(text) => events.secrets_in(text),
                    Value::Number(number) => events.secrets_in(&number.to_string()),
                    _ => return,
                };
                known.iter().for_each(|secret| secrets.learn(secret));
            });
            merge(&mut json, layer.to_exposed_json().unwrap_or(json!({})));
        }
        Self { json, secrets }
    }
}

/// Objects merge, and all else replaces. A null stays, so that it removes the chart's default.
fn merge(base: &mut Json, layer: Json) {
    match (base, layer) {
        (Json::Object(base), Json::Object(layer)) => {
            layer
                .into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Json::Null), value));
        }
        (base, layer) => *base = layer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_layers_merge_objects_and_replace_the_rest() {
        let layers =
            [json!({"a": {"b": 1, "c": [1]}, "d": {"e": 1}}), json!({"a": {"c": [2]}, "d": null})];
        let values = Values::merged(layers.map(Value::from).into(), &Events::discard());
        assert_eq!(values.json, json!({"a": {"b": 1, "c": [2]}, "d": null}));
    }
}
