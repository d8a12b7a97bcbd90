//! Runs Pulumi programs against Kubernetes
fn main() {}
