//! Fetching a release's archive, and checking it against the hash that its registry states.

use assay_core::{release::Release, text::one_line};
use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::Digest;
use url::Url;

use super::{Trouble, service::Service};

/// An archive is held in memory. Both registries refuse larger uploads, with few exceptions.
const LARGEST_ARCHIVE: usize = 256 << 20;

/// A release, and where its archive is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Published {
    pub release: Release,
    /// To be tried in order.
    pub(super) addresses: Vec<Url>,
}

#[derive(Debug)]
pub enum Download {
    Verified(Vec<u8>),
    /// Why it is not to be read.
    Refused(&'static str),
}

impl Published {
    pub(super) fn new(
        version: &str,
        withdrawn: Option<String>,
        integrity: Option<String>,
        addresses: Vec<Url>,
    ) -> Self {
        let mut release = Release::default();
        release.version = one_line(version, 100);
        release.withdrawn = withdrawn;
        release.integrity = integrity.map(|hash| one_line(&hash, 100));
        Self { release, addresses }
    }

    pub(super) async fn download(&self, service: &Service) -> Result<Download, Trouble> {
        let Some(stated) = &self.release.integrity else {
            return Ok(Download::Refused("its registry gives no archive with a hash"));
        };
        let mut outcome = Ok(Download::Refused("its registry gives no address for the archive"));
        for address in &self.addresses {
            let mut bytes = Vec::new();
            match service.download(address.clone(), LARGEST_ARCHIVE, &mut bytes).await {
                Ok(()) if has_hash(&bytes, stated) => return Ok(Download::Verified(bytes)),
                Ok(()) => return Ok(Download::Refused("the archive does not have the hash that its registry states")),
                Err(trouble) => outcome = Err(trouble),
            }
        }
        outcome
    }
}

fn has_hash(bytes: &[u8], stated: &str) -> bool {
    match stated.split_once('-') {
        Some(("sha512", hash)) => BASE64_STANDARD.encode(sha2::Sha512::digest(bytes)) == hash,
        Some(("sha256", hash)) => hex::encode(sha2::Sha256::digest(bytes)).eq_ignore_ascii_case(hash),
        Some(("sha1", hash)) => hex::encode(sha1::Sha1::digest(bytes)).eq_ignore_ascii_case(hash),
        _ => false,
    }
}
