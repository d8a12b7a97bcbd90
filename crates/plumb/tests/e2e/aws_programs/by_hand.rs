//! A cluster built from `aws.eks` resources, in another account than the machine's.

use serde_json::json;

use super::{AWS_AUTH, assert_no_writes, map_by_hand, mapped_roles};
use crate::support::{Project, plane, until};

const COREDNS: &str = "/api/v1/namespaces/kube-system/configmaps/coredns";
const CONTROLLER: &str = "/apis/apps/v1/namespaces/kube-system/deployments/controller";
const INGRESS: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses/web";

#[test]
fn keys_in_the_configuration_build_a_cluster_and_share_it_with_eks_until_the_end() {
    let mut project = Project::aws_python("eks-by-hand", "");
    project.write("__main__.py", include_str!("by_hand.py"));
    project.use_aws("000000000101");
    let aws = plane().aws("000000000102");
    let [id, secret] = aws.keys();
    project
        .plumb(&format!(
            "config set-all --plaintext aws:accessKey={id} --secret aws:secretKey={secret}"
        ))
        .ok();

    project.plumb("up -y").ok();
    assert!(project.aws_requests().iter().all(|it| it["account"] == "000000000102"));
    let eks = plane().eks("by-hand");
    assert_eq!(mapped_roles(&eks), ["admins", "early", "late", "racing"]);
    let (coredns, access) = (eks.cluster.get(COREDNS).unwrap(), eks.cluster.get(AWS_AUTH).unwrap());
    assert_eq!(coredns["data"]["Corefile"], "ours");
    map_by_hand(&eks, "by-hand");
    assert_no_writes(&project, &eks, "up -f --refresh --expect-no-changes");

    project.plumb("config set bare true").ok();
    project.plumb("preview").says(&[
        "user/administrator`",
        "you lose your own access",
        "role/others`, by which nodes join",
    ]);
    let leaving = project.start("up -f");
    let is_going =
        |path| eks.cluster.get(path).unwrap()["metadata"]["deletionTimestamp"].is_string();
    until("the Ingress is asked to go", || is_going(INGRESS).then_some(()));
    assert!(!is_going(CONTROLLER));
    let groups = aws.call("eks", "list_nodegroups", json!({"clusterName": "by-hand"}));
    assert_eq!(groups["nodegroups"].as_array().unwrap().len(), 3);
    assert_eq!(project.aws_writes(), [""; 0], "a role or a node went before the load balancer");
    eks.cluster.edit(INGRESS, &json!({"metadata": {"finalizers": null}}));
    let said = leaving.wait().ok();
    let place = |name: &str| {
        said.lines().position(|it| it.contains("deleted") && it.contains(name)).unwrap()
    };
    assert!(place("ServiceAccount controller") < place("AccessEntry others"), "{said}");
    assert!(eks.audit(&project).last().unwrap().path.ends_with("/aws-auth"));

    assert_eq!(mapped_roles(&eks), ["by-hand"]);
    for (path, before) in [(AWS_AUTH, access), (COREDNS, coredns)] {
        assert_eq!(eks.cluster.get(path).unwrap()["metadata"]["uid"], before["metadata"]["uid"]);
    }
    let corefile = eks.cluster.get(COREDNS).unwrap()["data"]["Corefile"].clone();
    assert!(corefile.as_str().unwrap().contains("kubernetes cluster.local"), "{corefile}");
    aws.call("eks", "delete_cluster", json!({"name": "by-hand"}));
}
