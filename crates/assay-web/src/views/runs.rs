use assay_core::{
    Time,
    behaviour::{Behaviour, Run},
};
use assay_store::{Result, Server, Session};
use serde::Serialize;
use utoipa::ToSchema;

/// What a package or a repository did in its latest run. The findings are the server's.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct RunView {
    /// `npm:NAME`, `pypi:NAME`, `oci:NAME` or `git:HOST/PATH`.
    pub(crate) artifact: String,
    /// A version, a digest or a commit.
    pub(crate) version: String,
    #[schema(value_type = String, format = DateTime)]
    pub(crate) ran_at: Time,
    /// When that was last found to be the current content.
    #[schema(value_type = String, format = DateTime)]
    pub(crate) confirmed_at: Time,
    #[serde(flatten)]
    pub(crate) profile: Behaviour,
    #[serde(skip)]
    pub(crate) short_version: String,
}

impl RunView {
    /// The one with most findings first, and then the one that came furthest.
    pub(crate) async fn all_of(session: &mut Session, server: &Server) -> Result<Vec<Self>> {
        let builds = server.evidence.builds.iter();
        let mut marks: Vec<_> = builds.filter_map(|build| Some((&build.artifact, build.latest.as_ref()?))).collect();
        marks.sort_by_key(|(artifact, mark)| (std::cmp::Reverse(mark.findings.len()), mark.outcome, *artifact));
        let mut views = Vec::new();
        for (artifact, mark) in marks {
            views.push(Self {
                artifact: artifact.clone(),
                version: mark.version.clone(),
                ran_at: mark.ran_at,
                confirmed_at: mark.confirmed_at,
                profile: session.document::<Run>(mark.body).await?.behaviour,
                short_version: mark.short_version().to_owned(),
            });
        }
        Ok(views)
    }
}
