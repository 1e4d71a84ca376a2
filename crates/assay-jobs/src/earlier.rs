//! Reading what a new observation is compared with.

use assay_core::Digest;
use assay_store::{Error, Result, Session};
use serde::de::DeserializeOwned;

/// `None` if it is damaged, which must not keep the new one from being stored.
pub(crate) async fn document<T: DeserializeOwned>(session: &mut Session, digest: Digest) -> Result<Option<T>> {
    match session.document(digest).await {
        Err(Error::Damaged(cause)) => {
            tracing::warn!("a listing or a run changed, but the earlier one cannot be read: {cause}");
            Ok(None)
        }
        read => read.map(Some),
    }
}
