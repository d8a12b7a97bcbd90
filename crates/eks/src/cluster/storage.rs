//! A cluster's storage classes for EBS volumes.

use plumb_core::Urn;

use super::Plane;
use crate::kit::{Halt, Inputs, Props, Shape::*, TEXTS, Val, all, spelt};

/// The inputs of each class, by its key.
pub(super) fn read(inputs: &mut Inputs<'_>) -> Vec<(String, Props)> {
    if inputs.peek("storageClasses").text().is_none() {
        return inputs.named("storageClasses", class);
    }
    // The name of a volume type stands for one default class.
    let kind = inputs.word("storageClasses", Text).unwrap_or_default();
    let class = inputs.instead(props! { "type": &*kind, "default": true }, class);
    vec![(kind, class)]
}

fn class(inputs: &mut Inputs<'_>) -> Props {
    let mut metadata = inputs.take("metadata", Map(&Any)).or(props! {});
    let is_default = inputs.take("default", Flag);
    if inputs.asks("default") {
        let mark = props! { "storageclass.kubernetes.io/is-default-class": is_default.spelt() };
        let annotations = Val::merged([&metadata.at("annotations"), &mark.into()]);
        metadata = Val::merged([&metadata, &props! { "annotations": annotations }.into()]);
    }
    let zones = inputs.take("zones", TEXTS).map(|zones| {
        zones.as_array().into_iter().flatten().map(spelt).collect::<Vec<_>>().join(", ")
    });
    let mut parameters = props! { "type": inputs.need("type", Text), "zones": zones };
    for (key, shape) in [("iopsPerGb", Count), ("encrypted", Flag), ("kmsKeyId", Text)] {
        let given = inputs.take(key, shape);
        parameters = parameters.with(key, inputs.asks(key).then(|| given.spelt()));
    }
    let passed = inputs.pass(&[
        ("allowVolumeExpansion", Flag),
        ("mountOptions", TEXTS),
        ("reclaimPolicy", Text),
        ("volumeBindingMode", Text),
    ]);
    passed.and(&props! {
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": metadata,
        "provisioner": "kubernetes.io/aws-ebs", "parameters": parameters,
    })
}

/// Returns the classes by their keys.
pub(super) async fn register(plane: &Plane<'_>, after: &[Urn]) -> Result<Props, Halt> {
    let (site, classes) = (plane.site, &plane.args.storage);
    let made = classes.iter().map(|(key, inputs)| {
        let name = format!("{}-{key}", site.name().to_lowercase());
        let child = site.child_named("kubernetes:storage.k8s.io/v1:StorageClass", &name);
        child.through(plane.provider.urn()).after(after.to_vec()).register(inputs.clone())
    });
    let made = all(made.collect()).await?;
    Ok(classes.iter().zip(&made).map(|((key, _), it)| (key.clone(), Val::from(it))).collect())
}
