//! Runs in the sandbox, and the builds that wait for one.

use assay_core::{Digest, Time, behaviour::Artifact, record::RepositoryRef};

use crate::{Id, Result, Session, SubjectKey, SubjectKind, session::args};

impl SubjectKey {
    /// Two servers may start one package differently, so each has its own.
    pub fn build_of(artifact: &str, server: &str) -> Self {
        Self::new(SubjectKind::Build, format!("{artifact} {server}"))
    }
}

impl Session {
    /// When the run with this key was made, and its body.
    pub async fn run_with_key(&mut self, key: Digest) -> Result<Option<(Time, Digest)>> {
        let found =
            self.select("SELECT at, body FROM runs WHERE hash = ?", args![key], |row| Ok((row.get()?, row.get()?)));
        Ok(found.await?.pop())
    }

    pub async fn put_run(&mut self, key: Digest, at: Time, body: Digest) -> Result<()> {
        let sql = "INSERT INTO runs (hash, at, body) VALUES (?, ?, ?)
                   ON CONFLICT (hash) DO UPDATE SET at = excluded.at, body = excluded.body";
        self.run(sql, args![key, at, body]).await.map(drop)
    }

    /// Up to `limit` builds that are due, each with its server: the wanted first, then the most used.
    pub async fn due_builds(&mut self, now: Time, limit: u32) -> Result<Vec<(Id, Id)>> {
        let sql = "SELECT subjects.id, server_id FROM subjects JOIN links ON subject_id = subjects.id
                       JOIN servers ON servers.id = server_id
                   WHERE kind = ? AND due_at <= ?
                   ORDER BY CASE WHEN wanted_until > ? THEN 0 ELSE 1 END, COALESCE(downloads, 0) DESC,
                       COALESCE(stars, 0) DESC, due_at, subjects.id LIMIT ?";
        let args = args![SubjectKind::Build.as_str(), now, now, i64::from(limit)];
        self.select(sql, args, |row| Ok((row.get()?, row.get()?))).await
    }

    /// Puts a build off until `until`, if it is due by `by`, and says whether it was.
    pub async fn claim_build(&mut self, build: Id, by: Time, until: Time) -> Result<bool> {
        let sql = "UPDATE subjects SET due_at = ? WHERE id = ? AND due_at <= ?";
        Ok(self.run(sql, args![until, build, by]).await? > 0)
    }

    pub async fn is_due(&mut self, subject: Id, by: Time) -> Result<bool> {
        let sql = "SELECT id FROM subjects WHERE id = ? AND due_at <= ?";
        Ok(!self.select(sql, args![subject, by], |row| row.get::<Id>()).await?.is_empty())
    }

    /// Makes due what is built from `repository`, and returns how many builds that is.
    pub async fn note_push(&mut self, repository: &RepositoryRef) -> Result<u64> {
        let prefix = SubjectKey::build_of(&Artifact::name_of_repository(&repository.host, &repository.path), "").name;
        let sql = format!(
            "UPDATE subjects SET due_at = 0 WHERE kind = ? AND due_at >= 0 AND SUBSTR(name, 1, {}) = ?",
            prefix.chars().count()
        );
        self.run(&sql, args![SubjectKind::Build.as_str(), prefix]).await
    }
}
