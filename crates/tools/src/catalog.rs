//! The programs that plumb uses, and the builds of them that it trusts.

use std::ops::RangeInclusive;

/// An outside program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// The sandbox's database.
    Etcd,
    /// The sandbox's API server.
    KubeApiserver,
    /// The sandbox's controllers.
    KubeControllerManager,
    /// Renders charts and manages releases.
    Helm,
    /// The major version before. Only tests ask for it, to show that plumb works with both.
    Helm3,
    /// Builds Kustomize folders.
    Kustomize,
    /// An S3 server. Only tests ask for it.
    Minio,
    /// A peer in the benchmark, which alone asks for it.
    Kubectl,
    /// Likewise.
    OpenTofu,
    /// Terraform's provider for Kubernetes, for that peer.
    TerraformKubernetes,
    /// Terraform's provider for AWS.
    TerraformAws,
    /// Terraform's provider for random values.
    TerraformRandom,
    /// Terraform's provider for keys and certificates.
    TerraformTls,
}

/// How to find a program.
pub(crate) struct Spec {
    /// Its file name, on `PATH` and in its package's `bin/`.
    pub program: &'static str,
    /// The environment variable that overrides the search.
    pub setting: &'static str,
    /// The arguments that make it print its version. With none, its file name says that.
    pub version_args: &'static [&'static str],
    /// The (major, minor) versions that are taken from `PATH`.
    pub suitable: RangeInclusive<(u32, u32)>,
    pub package: Package,
    /// What else to do on a platform with no pinned build.
    pub elsewhere: Option<&'static str>,
}

/// A conda-forge package.
#[derive(Clone, Copy)]
pub(crate) struct Package {
    pub name: &'static str,
    pub version: &'static str,
    /// The files of its `bin/` or `plugins/` that are kept.
    pub programs: &'static [&'static str],
    pub builds: &'static [Build],
}

/// A package's archive for one platform.
#[derive(Clone, Copy)]
pub(crate) struct Build {
    /// Conda's name for the platform.
    pub platform: &'static str,
    pub file: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

const ETCD: Package = Package {
    name: "etcd",
    version: "3.4.16",
    programs: &["etcd"],
    builds: &[Build {
        platform: "linux-64",
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        bytes: 23_939_076,
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    }],
};

const KUBERNETES_SERVER: Package = Package {
    name: "kubernetes-server",
    version: "1.34.3",
    programs: &["kube-apiserver", "kube-controller-manager"],
    builds: &[Build {
        platform: "linux-64",
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        bytes: 62_080_794,
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
    }],
};

const HELM: Package = Package {
    name: "kubernetes-helm",
    version: "4.2.0",
    programs: &["helm"],
    builds: &[Build {
        platform: "linux-64",
        file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
        bytes: 14_583_884,
        sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
    }],
};

const HELM_3: Package = Package {
    version: "3.19.0",
    builds: &[Build {
        platform: "linux-64",
        file: "kubernetes-helm-3.19.0-h519d9b9_0.conda",
        bytes: 13_138_650,
        sha256: "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
    }],
    ..HELM
};

const KUSTOMIZE: Package = Package {
    name: "kustomize",
    version: "5.8.1",
    programs: &["kustomize"],
    builds: &[Build {
        platform: "linux-64",
        file: "kustomize-5.8.1-ha8f183a_0.conda",
        bytes: 8_858_163,
        sha256: "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
    }],
};

const MINIO: Package = Package {
    name: "minio-server",
    version: "2025.01.20.14.49.07",
    programs: &["minio"],
    builds: &[Build {
        platform: "linux-64",
        file: "minio-server-2025.01.20.14.49.07-hbcca054_1.conda",
        bytes: 32_642_210,
        sha256: "64ec235861580506d91aea596e7459afe2587322567246a35b247318606db43b",
    }],
};

const KUBECTL: Package = Package {
    name: "kubernetes-client",
    version: "1.34.3",
    programs: &["kubectl"],
    builds: &[Build {
        platform: "linux-64",
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        bytes: 26_335_888,
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
    }],
};

const OPENTOFU: Package = Package {
    name: "opentofu",
    version: "1.11.5",
    programs: &["tofu"],
    builds: &[Build {
        platform: "linux-64",
        file: "opentofu-1.11.5-ha770c72_0.conda",
        bytes: 28_523_633,
        sha256: "e960bb0f76a530a78c50a36f9e4cbfc69c64dcf2162382a1d250afa7f8dca27b",
    }],
};

const TERRAFORM_KUBERNETES: Package = Package {
    name: "terraform-provider-kubernetes",
    version: "3.1.0",
    programs: &["terraform-provider-kubernetes_v3.1.0"],
    builds: &[Build {
        platform: "linux-64",
        file: "terraform-provider-kubernetes-3.1.0-h520bb56_0.conda",
        bytes: 32_694_215,
        sha256: "5e1b98053e45a7c97ac5dbde1236309f6c07d01ecdae23a714491f76f4269b93",
    }],
};

const TERRAFORM_AWS: Package = Package {
    name: "terraform-provider-aws",
    version: "6.46.0",
    programs: &["terraform-provider-aws_v6.46.0"],
    builds: &[Build {
        platform: "linux-64",
        file: "terraform-provider-aws-6.46.0-h520bb56_0.conda",
        bytes: 314_625_017,
        sha256: "63a69da2df254f8d5c4ce76162ad9b1f56f065877875d35cf95828fa5e6af7a7",
    }],
};

const TERRAFORM_RANDOM: Package = Package {
    name: "terraform-provider-random",
    version: "3.9.0",
    programs: &["terraform-provider-random_v3.9.0"],
    builds: &[Build {
        platform: "linux-64",
        file: "terraform-provider-random-3.9.0-h520bb56_0.conda",
        bytes: 11_271_329,
        sha256: "d502e018529db6294116ccee3cbae32208364ff47daaa02008ec9b773bfb255b",
    }],
};

const TERRAFORM_TLS: Package = Package {
    name: "terraform-provider-tls",
    version: "4.3.0",
    programs: &["terraform-provider-tls_v4.3.0"],
    builds: &[Build {
        platform: "linux-64",
        file: "terraform-provider-tls-4.3.0-h520bb56_0.conda",
        bytes: 12_016_204,
        sha256: "e6cc20d5f59e3862ed8cdbb2f7d3dcd5e87ac66dd4150bb5b7d839a6bfb9502b",
    }],
};

/// One minor version, because one server may come from `PATH` and the other from the cache.
const KUBERNETES_VERSIONS: RangeInclusive<(u32, u32)> = (1, 34)..=(1, 34);

/// As the end of a range: every minor version.
const ANY: u32 = u32::MAX;

const USE_KIND: Option<&str> = Some(
    "instead of the sandbox, make a local cluster with kind (https://kind.sigs.k8s.io) and run \
     without `--sandbox`",
);

impl Tool {
    /// The program's usual file name.
    pub fn name(self) -> &'static str {
        self.spec().program
    }

    /// The version that is fetched.
    pub fn pinned_version(self) -> &'static str {
        self.spec().package.version
    }

    pub(crate) fn spec(self) -> Spec {
        match self {
            Self::Etcd => Spec {
                program: "etcd",
                setting: "PLUMB_ETCD",
                version_args: &["--version"],
                suitable: (3, 4)..=(3, 6),
                package: ETCD,
                elsewhere: USE_KIND,
            },
            Self::KubeApiserver => Spec {
                program: "kube-apiserver",
                setting: "PLUMB_KUBE_APISERVER",
                version_args: &["--version"],
                suitable: KUBERNETES_VERSIONS,
                package: KUBERNETES_SERVER,
                elsewhere: USE_KIND,
            },
            Self::KubeControllerManager => Spec {
                program: "kube-controller-manager",
                setting: "PLUMB_KUBE_CONTROLLER_MANAGER",
                version_args: &["--version"],
                suitable: KUBERNETES_VERSIONS,
                package: KUBERNETES_SERVER,
                elsewhere: USE_KIND,
            },
            // 3.14 brought the last of the flags that are used.
            Self::Helm => Spec {
                program: "helm",
                setting: "PLUMB_HELM",
                version_args: &["version", "--short"],
                suitable: (3, 14)..=(4, ANY),
                package: HELM,
                elsewhere: None,
            },
            Self::Helm3 => Spec {
                setting: "PLUMB_TEST_HELM3",
                suitable: (3, 19)..=(3, ANY),
                package: HELM_3,
                ..Self::Helm.spec()
            },
            Self::Kustomize => Spec {
                program: "kustomize",
                setting: "PLUMB_KUSTOMIZE",
                version_args: &["version"],
                suitable: (5, 0)..=(5, ANY),
                package: KUSTOMIZE,
                elsewhere: None,
            },
            Self::Minio => Spec {
                program: "minio",
                setting: "PLUMB_TEST_MINIO",
                version_args: &["--version"],
                suitable: (2025, 1)..=(ANY, ANY),
                package: MINIO,
                elsewhere: None,
            },
            Self::Kubectl => Spec {
                program: "kubectl",
                setting: "PLUMB_TEST_KUBECTL",
                version_args: &["version", "--client"],
                suitable: KUBERNETES_VERSIONS,
                package: KUBECTL,
                elsewhere: None,
            },
            Self::OpenTofu => Spec {
                program: "tofu",
                setting: "PLUMB_TEST_TOFU",
                version_args: &["version"],
                suitable: (1, 11)..=(1, ANY),
                package: OPENTOFU,
                elsewhere: None,
            },
            Self::TerraformKubernetes => {
                Spec::exactly(TERRAFORM_KUBERNETES, "PLUMB_TEST_TERRAFORM_KUBERNETES")
            }
            Self::TerraformAws => Spec::exactly(TERRAFORM_AWS, "PLUMB_TERRAFORM_AWS"),
            Self::TerraformRandom => Spec::exactly(TERRAFORM_RANDOM, "PLUMB_TERRAFORM_RANDOM"),
            Self::TerraformTls => Spec::exactly(TERRAFORM_TLS, "PLUMB_TERRAFORM_TLS"),
        }
    }
}

impl Spec {
    /// A program of which only the pinned version will do.
    fn exactly(package: Package, setting: &'static str) -> Self {
        let (program, suitable) = (package.programs[0], (0, 0)..=(ANY, ANY));
        Self { program, setting, version_args: &[], suitable, package, elsewhere: None }
    }

    /// Whether it can't print its version, which is a part of its file name.
    pub(crate) fn is_versioned_by_name(&self) -> bool {
        self.version_args.is_empty()
    }

    /// Whether the first version number in `output` is a suitable one.
    pub(crate) fn accepts(&self, output: &str) -> bool {
        let version = output.split_whitespace().find_map(|word| {
            let mut parts = word.trim_start_matches('v').split('.');
            Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
        });
        version.is_some_and(|version| self.suitable.contains(&version))
    }

    /// How to do without a download.
    pub(crate) fn how_to_supply(&self) -> String {
        let Self { program, setting, suitable, .. } = self;
        if self.is_versioned_by_name() {
            return format!("put {program} on PATH, or set {setting} to its path");
        }
        let [oldest, newest] = [suitable.start(), suitable.end()].map(|version| match version {
            (major, ANY) => format!("{major}.x"),
            (major, minor) => format!("{major}.{minor}"),
        });
        let versions = if oldest == newest { oldest } else { format!("{oldest} to {newest}") };
        format!("put {program} {versions} on PATH, or set {setting} to its path")
    }
}

/// Conda's name for the platform that plumb was built for.
pub(crate) fn platform() -> String {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") => "osx-arm64".into(),
        ("macos", "x86_64") => "osx-64".into(),
        (os, "x86_64") => format!("{os}-64"),
        (os, arch) => format!("{os}-{arch}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_suitable_versions_are_accepted() {
        for (tool, output, accepted) in [
            (Tool::Etcd, "etcd Version: 3.5.21\nGo Version: go1.23.7", true),
            (Tool::Etcd, "etcd Version: 3.3.27\nAPI 3.4", false),
            (Tool::KubeApiserver, "Kubernetes v1.34.0-rc.1", true),
            (Tool::KubeApiserver, "Kubernetes v1.3.4", false),
            (Tool::KubeApiserver, "", false),
        ] {
            assert_eq!(tool.spec().accepts(output), accepted, "{output}");
        }
    }

    #[test]
    fn every_pin_holds_its_program_in_a_suitable_version() {
        use Tool::*;
        for tool in [Etcd, KubeApiserver, KubeControllerManager, Helm, Helm3, Kustomize] {
            let spec = tool.spec();
            assert!(spec.package.programs.contains(&spec.program), "{tool:?}");
            assert!(spec.accepts(spec.package.version), "{tool:?}");
        }
    }
}
