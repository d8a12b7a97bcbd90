//! The public SSM parameters that name the images of EKS's nodes, which moto lacks.

use serde_json::{Value as Json, json};

use super::{
    answer::{self, Answer},
    call::Call,
};

/// moto has this image in every region. It stands for them all.
pub(super) const IMAGE: &str = "ami-ekslinux";

/// The release of the images for a version of Kubernetes.
pub(super) fn release(version: &str) -> String {
    format!("{version}.0-20250101")
}

/// `None` unless the call asks for nothing but such parameters.
pub(super) fn answer(call: &Call) -> Option<Answer> {
    let parameter = |name: &Json| {
        let name = name.as_str()?;
        Some(json!({
            "Name": name,
            "ARN": format!("arn:aws:ssm:{}::parameter{name}", call.region()),
            "Type": "String",
            "DataType": "text",
            "Version": 1,
            "Value": value(name)?,
        }))
    };
    let body = call.json().ok()?;
    Some(answer::json(&match call.action()? {
        "GetParameter" => json!({"Parameter": parameter(&body["Name"])?}),
        "GetParameters" => {
            let all: Option<Vec<_>> = body["Names"].as_array()?.iter().map(parameter).collect();
            json!({"Parameters": all?, "InvalidParameters": []})
        }
        _ => return None,
    }))
}

fn value(name: &str) -> Option<String> {
    let path: Vec<_> = name.strip_prefix("/aws/service/")?.split('/').collect();
    Some(match path[..] {
        ["eks", "optimized-ami", _, _, .., "image_id"] | ["bottlerocket", _, _, _, "image_id"] => {
            IMAGE.into()
        }
        ["eks", "optimized-ami", version, _, .., "release_version"] => release(version),
        ["eks", "optimized-ami", version, _, .., "recommended"] => {
            json!({"image_id": IMAGE, "release_version": release(version)}).to_string()
        }
        ["bottlerocket", _, _, _, "image_version"] => "1.40.0".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parameters_of_node_images_are_answered() {
        let eks = "/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard";
        for (name, expected) in [
            (format!("{eks}/recommended/image_id"), Some(IMAGE)),
            (format!("{eks}/recommended/release_version"), Some("1.33.0-20250101")),
            ("/aws/service/bottlerocket/aws-k8s-1.33/arm64/latest/image_id".into(), Some(IMAGE)),
            (format!("{eks}/recommended/typo"), None),
            ("/team/image_id".into(), None),
        ] {
            assert_eq!(value(&name).as_deref(), expected, "{name}");
        }
    }
}
