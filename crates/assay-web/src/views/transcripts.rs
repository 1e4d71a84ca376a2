use assay_core::{Time, transcript::Transcript};
use assay_store::{KeptTranscript, Result, Server, Session};
use serde::Serialize;
use utoipa::ToSchema;

/// A probe in which an endpoint's state, surface or findings were new.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct TranscriptView {
    pub(crate) endpoint: String,
    #[schema(value_type = String, format = DateTime)]
    pub(crate) at: Time,
    #[serde(flatten)]
    pub(crate) transcript: Transcript,
}

impl TranscriptView {
    pub(crate) async fn load(session: &mut Session, server: &Server, kept: &[KeptTranscript]) -> Result<Vec<Self>> {
        let mut views = Vec::new();
        for KeptTranscript { endpoint, at, body, .. } in kept {
            views.push(Self {
                endpoint: server.evidence.profile.shown_url(endpoint),
                at: *at,
                transcript: session.document(*body).await?,
            });
        }
        Ok(views)
    }
}
