//! The certificate authority that only one run trusts. Its key never enters the sandbox.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};

pub(crate) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    server_key: KeyPair,
}

impl Authority {
    pub(crate) fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        // Python refuses a chain without this, or without the authority's key identifier.
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.distinguished_name.push(DnType::CommonName, "Workstation CA");
        let key = || KeyPair::generate().expect("a key");
        Self { issuer: CertifiedIssuer::self_signed(params, key()).expect("a certificate"), server_key: key() }
    }

    pub(crate) fn pem(&self) -> String {
        self.issuer.pem()
    }

    #[expect(deprecated, reason = "it is the provider that all of Assay is built with")]
    pub(super) fn server_for(&self, host: &str) -> Option<Arc<ServerConfig>> {
        let mut params = CertificateParams::new([host.to_owned()]).ok()?;
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&self.server_key, &self.issuer).ok()?;
        let key = PrivatePkcs8KeyDer::from(self.server_key.serialize_der());
        let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = config.with_safe_default_protocol_versions().ok()?.with_no_client_auth();
        config.with_single_cert(vec![certificate.into()], key.into()).ok().map(Arc::new)
    }
}
