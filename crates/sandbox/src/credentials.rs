//! A sandbox's own certificate authority, keys and tokens. They last until it is reset.

use std::{io, path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tokio_rustls::TlsAcceptor;

use crate::layout;

// The files that the servers read, in their working directory.
pub(crate) const CA_CERT: &str = "ca.crt";
pub(crate) const SERVER_CERT: &str = "server.crt";
pub(crate) const SERVER_KEY: &str = "server.key";
pub(crate) const SIGNING_KEY: &str = "service-accounts.key";
pub(crate) const VERIFYING_KEY: &str = "service-accounts.pub";
pub(crate) const TOKENS: &str = "tokens.csv";

/// Who calls the API server. All are administrators; the names keep the audit log to the user.
#[derive(Clone, Copy)]
pub(crate) enum Identity {
    User,
    Controllers,
    Node,
}

impl Identity {
    const ALL: [Self; 3] = [Self::User, Self::Controllers, Self::Node];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::User => "plumb",
            Self::Controllers => "system:kube-controller-manager",
            Self::Node => "plumb:sandbox-node",
        }
    }
}

/// It has no `Debug`, so that it cannot be printed. The authority's key is not kept.
#[derive(Serialize, Deserialize)]
pub(crate) struct Credentials {
    ca_cert: String,
    server_cert: String,
    server_key: String,
    signing_key: String,
    verifying_key: String,
    /// By [`Identity`].
    tokens: [String; 3],
}

impl Credentials {
    /// Loads the credentials in `dir`, or makes them, and writes the files that the servers read.
    pub(crate) fn establish(dir: &Path) -> io::Result<Self> {
        let path = dir.join("credentials.json");
        let credentials = match layout::read_json(&path)? {
            Some(credentials) => credentials,
            None => {
                let credentials = Self::generate().map_err(io::Error::other)?;
                layout::write_json(&path, &credentials)?;
                credentials
            }
        };
        let tokens = Identity::ALL.map(|who| {
            format!("{},{name},{name},system:masters\n", credentials.token(who), name = who.name())
        });
        for (name, content) in [
            (CA_CERT, &credentials.ca_cert),
            (SERVER_CERT, &credentials.server_cert),
            (SERVER_KEY, &credentials.server_key),
            (SIGNING_KEY, &credentials.signing_key),
            (VERIFYING_KEY, &credentials.verifying_key),
            (TOKENS, &tokens.concat()),
        ] {
            layout::write(&dir.join(name), content)?;
        }
        Ok(credentials)
    }

    fn generate() -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "plumb sandbox authority");
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

        let mut server = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?;
        server.distinguished_name.push(DnType::CommonName, "plumb sandbox");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let (server_key, signing_key) = (KeyPair::generate()?, KeyPair::generate()?);

        let token = || {
            let mut bytes = [0; 32];
            aws_lc_rs::rand::fill(&mut bytes).map(|()| hex::encode(bytes))
        };
        Ok(Self {
            ca_cert: ca.pem(),
            server_cert: server.signed_by(&server_key, &ca)?.pem(),
            server_key: server_key.serialize_pem(),
            signing_key: signing_key.serialize_pem(),
            verifying_key: signing_key.public_key_pem(),
            tokens: [token()?, token()?, token()?],
        })
    }

    fn token(&self, who: Identity) -> &str {
        &self.tokens[who as usize]
    }

    /// The authority's certificate, as PEM.
    pub(crate) fn authority(&self) -> &str {
        &self.ca_cert
    }

    /// TLS for a server on loopback, which shows the authority's certificate too.
    pub(crate) fn tls(&self) -> io::Result<TlsAcceptor> {
        let chain = [&self.server_cert, &self.ca_cert];
        let chain = chain.iter().map(|pem| CertificateDer::from_pem_slice(pem.as_bytes()));
        let key = PrivateKeyDer::from_pem_slice(self.server_key.as_bytes());
        let chain = chain.collect::<Result<_, _>>().map_err(io::Error::other)?;
        tls(chain, key.map_err(io::Error::other)?)
    }

    /// A kubeconfig that names no other file. JSON is YAML, so every client reads it.
    pub(crate) fn kubeconfig(&self, server: &str, who: Identity) -> Json {
        const NAME: &str = "plumb-sandbox";
        let authority = BASE64_STANDARD.encode(&self.ca_cert);
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": who.name()}}],
            "clusters": [{
                "name": NAME,
                "cluster": {"server": server, "certificate-authority-data": authority},
            }],
            "users": [{"name": who.name(), "user": {"token": self.token(who)}}],
        })
    }

    /// A client that takes nothing from the environment, and so uses no proxy.
    pub(crate) fn client(&self, server: &str, who: Identity) -> io::Result<kube::Client> {
        let authority = CertificateDer::from_pem_slice(self.ca_cert.as_bytes());
        let mut config = kube::Config::new(server.parse().map_err(io::Error::other)?);
        config.root_cert = Some(vec![authority.map_err(io::Error::other)?.to_vec()]);
        config.auth_info.token = Some(self.token(who).into());
        // Every caller retries by itself, and sooner.
        config.default_retry = false;
        config.try_into().map_err(io::Error::other)
    }
}

pub(crate) fn tls(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> io::Result<TlsAcceptor> {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(io::Error::other)?;
    Ok(Arc::new(config).into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn kubeconfig(dir: &Path, who: Identity) -> Json {
        Credentials::establish(dir).unwrap().kubeconfig("https://127.0.0.1:1", who)
    }

    #[test]
    fn credentials_last_and_are_shared_with_nobody() {
        let [here, there] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let first = kubeconfig(here.path(), Identity::User);
        assert_eq!(first, kubeconfig(here.path(), Identity::User));

        let other = kubeconfig(there.path(), Identity::User);
        assert_ne!(first["clusters"], other["clusters"]);
        assert_ne!(first["users"], other["users"]);
        let node = kubeconfig(here.path(), Identity::Node);
        assert_ne!(first["users"][0]["user"], node["users"][0]["user"]);

        for file in fs_err::read_dir(here.path()).unwrap() {
            assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}
