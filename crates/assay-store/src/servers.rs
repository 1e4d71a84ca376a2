//! Servers: their current profile, what they need observed, and who cares about them.

use std::collections::{HashMap, HashSet};

use assay_core::{
    Digest, Time, cadence, json,
    probe::{Reason, State},
    record::{Origin, Profile, slug},
};

use crate::{Id, Result, Server, Session, SubjectKey, SubjectKind, session::args};

/// A `wanted_until` that never passes.
pub(crate) const WATCHED: i64 = i64::MAX;

/// A server's current version, derived from all of them.
#[derive(Debug, Clone)]
pub struct Settled {
    pub id: Id,
    pub record: Digest,
    pub profile: Profile,
    pub is_private: bool,
}

impl Session {
    /// Stores these servers, and makes due whatever is new about them.
    pub async fn put_servers(&mut self, servers: &[Settled]) -> Result<()> {
        let ids: Vec<_> = servers.iter().map(|server| server.id).collect();
        let sql = "SELECT id, slug, profile FROM servers JOIN profiles ON server_id = id WHERE id IN ({})";
        let known = self.select_for_keys(sql, args![], &ids, |row| Ok((row.get()?, (row.get()?, row.json()?))));
        let known: HashMap<Id, (String, Profile)> = known.await?.into_iter().collect();

        let slugs: Vec<_> = servers.iter().map(|server| slug(&server.profile.name)).collect();
        let wished: Vec<_> = slugs.iter().map(String::as_str).collect();
        let taken =
            self.select_for_keys("SELECT slug FROM servers WHERE slug IN ({})", args![], &wished, |row| row.get());
        let mut taken: HashSet<String> = taken.await?.into_iter().collect();
        let rows = servers.iter().zip(slugs).map(|(Settled { id, profile, is_private, .. }, slug)| {
            let slug = match known.get(id) {
                Some((kept, _)) => kept.clone(),
                None if !slug.is_empty() && taken.insert(slug.clone()) => slug,
                // No name's own slug has two hyphens in a row.
                None => format!("{slug}--{}", Digest::of(&profile.name).short()),
            };
            let wanted_until = if profile.origin == Origin::Added { WATCHED } else { 0 };
            let (has_endpoint, has_package) = (!profile.endpoints.is_empty(), !profile.packages.is_empty());
            let updated_at = profile.updated_at.unwrap_or(profile.read_at);
            args![
                *id,
                profile.name.as_str(),
                slug,
                profile.status.as_str(),
                *is_private,
                has_endpoint,
                has_package,
                updated_at,
                wanted_until
            ]
        });
        let sql = "INSERT INTO servers (id, name, slug, status, is_private, has_endpoint, has_package, updated_at, wanted_until)
                   VALUES {} ON CONFLICT (id) DO UPDATE SET status = excluded.status, is_private = excluded.is_private,
                       has_endpoint = excluded.has_endpoint, has_package = excluded.has_package,
                       updated_at = excluded.updated_at";
        self.run_for_rows(sql, rows.collect()).await?;

        let sql = "INSERT INTO profiles (server_id, record, profile) VALUES {}
                   ON CONFLICT (server_id) DO UPDATE SET record = excluded.record, profile = excluded.profile";
        let rows = servers.iter().map(|server| args![server.id, server.record, json::compact(&server.profile)]);
        self.run_for_rows(sql, rows.collect()).await?;
        self.run_for_keys("UPDATE subjects SET due_at = NULL WHERE id IN ({})", args![], &ids).await?;
        self.link(servers, &known).await
    }

    async fn link(&mut self, servers: &[Settled], known: &HashMap<Id, (String, Profile)>) -> Result<()> {
        let known_ids: Vec<_> = known.keys().copied().collect();
        let sql = "SELECT subject_id FROM links WHERE server_id IN ({})";
        let formerly_needed: Vec<Id> = self.select_for_keys(sql, args![], &known_ids, |row| row.get()).await?;
        self.run_for_keys("DELETE FROM links WHERE server_id IN ({})", args![], &known_ids).await?;

        let needs: Vec<_> =
            servers.iter().map(|server| SubjectKey::needed_by(&server.profile, server.is_private)).collect();
        let subjects = self.subject_ids(&needs.concat()).await?;
        let (mut links, mut wishes) = (Vec::new(), HashMap::new());
        for (Settled { id, profile, .. }, keys) in servers.iter().zip(&needs) {
            // A new version needs its own listing, and its own `server.json` read, at once.
            let is_new_version = known.get(id).is_none_or(|(_, former)| former.version != profile.version);
            for key in keys {
                let endpoint = profile
                    .endpoints
                    .iter()
                    .find(|endpoint| key.kind == SubjectKind::Endpoint && endpoint.url == key.name);
                links.push(args![*id, subjects[key]]);
                let (_, at_once) =
                    wishes.entry(subjects[key]).or_insert((endpoint.map(|endpoint| endpoint.declared), false));
                *at_once |= is_new_version
                    && matches!(key.kind, SubjectKind::Endpoint | SubjectKind::Repository | SubjectKind::Build);
            }
        }
        self.run_for_rows("INSERT INTO links (server_id, subject_id) VALUES {} ON CONFLICT DO NOTHING", links).await?;

        let sql = "WITH new (id, declared, at_once, throttled) AS (VALUES {})
                   UPDATE subjects SET declared = new.declared, due_at = CASE
                       WHEN due_at IS NULL OR (new.at_once = 1 AND outcome <> new.throttled) THEN 0 ELSE due_at END
                   FROM new WHERE subjects.id = new.id";
        let rows = wishes.into_iter().map(|(id, (declared, at_once))| {
            args![id, declared.map(|transport| transport.as_str()), at_once, Reason::RateLimited.as_str()]
        });
        self.run_for_rows(sql, rows.collect()).await?;
        let sql = "UPDATE subjects SET due_at = NULL
                   WHERE NOT EXISTS (SELECT 1 FROM links WHERE subject_id = subjects.id) AND id IN ({})";
        self.run_for_keys(sql, args![], &formerly_needed).await
    }

    /// Links these servers to the kinds of subject that an earlier version of Assay did not observe.
    pub async fn link_missing(&mut self, servers: &[Server]) -> Result<()> {
        let needs: Vec<_> =
            servers.iter().map(|server| SubjectKey::needed_by(&server.evidence.profile, server.is_private)).collect();
        let subjects = self.subject_ids(&needs.concat()).await?;
        let links = servers
            .iter()
            .zip(&needs)
            .flat_map(|(server, keys)| keys.iter().map(|key| args![server.id, subjects[key]]));
        self.run_for_rows(
            "INSERT INTO links (server_id, subject_id) VALUES {} ON CONFLICT DO NOTHING",
            links.collect(),
        )
        .await?;
        let ids: Vec<_> = subjects.into_values().collect();
        self.run_for_keys("UPDATE subjects SET due_at = 0 WHERE due_at IS NULL AND id IN ({})", args![], &ids).await
    }

    pub async fn server_named(&mut self, name: &str) -> Result<Option<Id>> {
        Ok(self.select("SELECT id FROM servers WHERE name = ?", args![name], |row| row.get()).await?.pop())
    }

    pub async fn server_with_slug(&mut self, slug: &str) -> Result<Option<Id>> {
        Ok(self.select("SELECT id FROM servers WHERE slug = ?", args![slug], |row| row.get()).await?.pop())
    }

    /// Up to `limit` server ids, in order, after the id `after`.
    pub async fn server_ids(&mut self, after: Id, limit: u32) -> Result<Vec<Id>> {
        let sql = "SELECT id FROM servers WHERE id > ? ORDER BY id LIMIT ?";
        self.select(sql, args![after, i64::from(limit)], |row| row.get()).await
    }

    /// Puts a server among those that are probed often and enriched first, or takes it out.
    pub async fn set_watched(&mut self, server: Id, is_watched: bool) -> Result<()> {
        let until = if is_watched { WATCHED } else { 0 };
        self.run("UPDATE servers SET wanted_until = ? WHERE id = ?", args![until, server]).await?;
        if is_watched { self.hasten(server).await } else { Ok(()) }
    }

    /// Does for a while what watching does for good.
    pub async fn note_view(&mut self, server: Id, now: Time) -> Result<()> {
        let until = now + cadence::VIEW_LIFETIME;
        self.run("UPDATE servers SET wanted_until = ? WHERE id = ? AND wanted_until < ?", args![until, server, until])
            .await?;
        self.hasten(server).await
    }

    /// Only endpoints that answer are hastened: a back-off or a `Retry-After` stands.
    async fn hasten(&mut self, server: Id) -> Result<()> {
        let sql = "UPDATE subjects SET due_at = observed_at + ?
                   WHERE due_at > observed_at + ? AND id IN (SELECT subject_id FROM links WHERE server_id = ?)
                       AND outcome IN ({})";
        let interval = cadence::FREQUENT_PROBE.num_milliseconds();
        let answering = [State::Live, State::SignIn, State::Degraded].map(State::as_str);
        self.run_for_keys(sql, args![interval, interval, server], &answering).await
    }
}
