//! A cluster that is replaced while the stack has objects in it.

use serde_json::json;

use super::assert_no_writes;
use crate::support::{Project, plane, setting, skip};

const NOTE: &str = "/api/v1/namespaces/default/configmaps/note";

/// Deploys a cluster, and then the one that the `second` arguments and options replace it with.
fn replace(name: &str, account: &str, second: &str, options: &str) {
    let program = |arguments: &str| {
        format!(
            r#"
            import pulumi_eks as eks
            cluster = eks.Cluster("main", {arguments}, skip_default_node_group=True, skip_default_security_groups=True,
                use_default_vpc_cni=True, kube_proxy_addon_options=eks.KubeProxyAddonOptionsArgs(enabled=False), opts=ResourceOptions({options}))
            provider = k8s.Provider("eks", kubeconfig=cluster.kubeconfig_json)
            ConfigMap("note", metadata={{"name": "note"}}, opts=ResourceOptions(provider=provider))
            pulumi.export("name", cluster.eks_cluster.name)"#
        )
    };
    let mut project = Project::aws_python(name, &program("name=NAME"));
    let aws = project.use_aws(account);
    project.plumb("up -f").ok();
    let old = plane().eks(name).endpoint;

    project.edit(&program(second));
    project.plumb("up -y").says(&["its cluster is not known yet"]);
    let new = project.plumb("stack output name").ok();
    let eks = plane().eks(new.trim());
    assert!(eks.endpoint != old && eks.cluster.get(NOTE).is_some());
    assert_no_writes(&project, &eks, "up -f --expect-no-changes");
    for name in [name, new.trim()] {
        aws.call("eks", "delete_cluster", json!({"name": name}));
    }
}

/// The old cluster is retained, which spares the wait for its deletion.
#[test]
fn objects_follow_their_cluster_to_its_successor() {
    replace("eks-succeeded", "000000000107", "name=NAME + '-2'", "retain_on_delete=True");
}

#[test]
fn objects_are_made_again_in_a_namesake_of_their_cluster() {
    if setting("SLOW", 0) == 0 {
        return skip("set PLUMB_TEST_SLOW=1");
    }
    let second = "name=NAME, kubernetes_service_ip_address_range='10.200.0.0/16'";
    replace("eks-namesake", "000000000108", second, "");
}
