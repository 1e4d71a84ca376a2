//! Where records come from: a registry, a dump, an export, or `assay add`.

use assay_core::{Time, json, record::Origin, redact};
use assay_store::{Id, Result, Session, SubjectKey, SubjectKind, SubjectUpdate, Version};
use chrono::Utc;
use serde::{Deserialize, Serialize};

use crate::{Context, RegistrySource};

/// The outcome under which a registry's source is stored.
pub(crate) const SYNCED: &str = "synced";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceState {
    pub(crate) label: String,
    pub(crate) is_added: bool,
    pub(crate) is_private: bool,
    /// Everything that was updated before this has been read.
    pub(crate) watermark: Option<Time>,
    pub(crate) full_at: Option<Time>,
}

impl SourceState {
    pub(crate) fn origin(&self) -> Origin {
        if self.is_added { Origin::Added } else { Origin::Registry }
    }
}

/// A source can drop only the versions that it brought.
pub(crate) struct RecordSource {
    pub(crate) id: Id,
    pub(crate) state: SourceState,
}

impl RecordSource {
    pub(crate) async fn of_registry(context: &Context) -> Result<Self> {
        let registry = &context.config.registry;
        let (name, needs_login) = match registry {
            RegistrySource::Api(url) => {
                (registry.label(), context.config.registry_token.is_some() || redact::names_a_credential(url))
            }
            RegistrySource::Dump(path) => (path.canonicalize().as_ref().unwrap_or(path).display().to_string(), false),
        };
        let mut session = context.store.write().await?;
        let mut source = Self::named(&mut session, name).await?;
        source.state.label = registry.label();
        source.state.is_private = needs_login;
        source.save(&mut session).await?;
        session.commit().await?;
        Ok(source)
    }

    pub(crate) async fn of_added(session: &mut Session, is_private: bool) -> Result<Self> {
        let mut source = Self::named(session, if is_private { "added" } else { "added in public" }.to_owned()).await?;
        source.state = SourceState { label: "assay add".to_owned(), is_added: true, is_private, ..source.state };
        source.save(session).await?;
        Ok(source)
    }

    pub(crate) async fn of_export(session: &mut Session, instance: &str) -> Result<Self> {
        let mut source = Self::named(session, "imported".to_owned()).await?;
        source.state.label = format!("the export of {instance}");
        source.save(session).await?;
        Ok(source)
    }

    /// The versions of `server` that came from a source that is not private.
    pub(crate) async fn public_versions(session: &mut Session, server: Id) -> Result<Vec<Version>> {
        let mut versions = session.versions(&[server]).await?;
        let sources = session.subjects::<SourceState>(&Vec::from_iter(versions.iter().map(|it| it.source))).await?;
        versions.retain(|version| sources.get(&version.source).is_some_and(|source| !source.summary.is_private));
        Ok(versions)
    }

    async fn named(session: &mut Session, name: String) -> Result<Self> {
        let key = SubjectKey::new(SubjectKind::Source, name);
        let id = session.subject_ids(std::slice::from_ref(&key)).await?[&key];
        Ok(Self { id, state: session.subject(id).await?.summary })
    }

    pub(crate) async fn save(&self, session: &mut Session) -> Result<()> {
        let (now, outcome) = (Utc::now(), if self.state.is_added { "added" } else { SYNCED });
        let update = SubjectUpdate { id: self.id, at: now, outcome, summary: json::compact(&self.state), due_at: now };
        session.update_subjects(vec![update]).await
    }
}
