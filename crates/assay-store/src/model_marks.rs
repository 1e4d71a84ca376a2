//! The model judge's cache, its queue of servers, and its daily count of requests.

use std::collections::HashMap;

use assay_core::{
    Digest, Time, json,
    quality::{Marks, model},
    record::Status,
};
use serde_json::Value;

use crate::{Id, Result, Session, session::args};

impl Session {
    /// What `model` gave each of `tools`, on whichever server it saw that definition.
    pub async fn model_marks(&mut self, tools: &[Value], model: &str) -> Result<Vec<Option<Marks>>> {
        let keys: Vec<_> = tools.iter().map(|tool| model::cache_key(tool, model)).collect();
        let sql = "SELECT hash, marks FROM model_marks WHERE hash IN ({})";
        let found = self.select_for_keys(sql, args![], &keys, |row| Ok((row.get()?, row.json()?)));
        let found: HashMap<Digest, Marks> = found.await?.into_iter().collect();
        Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
    }

    pub async fn put_model_marks(&mut self, tool: &Value, model: &str, at: Time, marks: &Marks) -> Result<()> {
        let sql = "INSERT INTO model_marks (hash, at, marks) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        self.run(sql, args![model::cache_key(tool, model), at, json::compact(marks)]).await.map(drop)
    }

    /// The model that was last asked about `server`.
    pub async fn model_of(&mut self, server: Id) -> Result<Option<String>> {
        let sql = "SELECT model FROM qualities WHERE server_id = ?";
        Ok(self.select(sql, args![server], |row| row.maybe()).await?.pop().flatten())
    }

    /// The servers that `model` has not finished and that are due `by` then, with their surfaces. Watched and viewed ones
    /// come first, and those that are not yet due `now` last.
    pub async fn due_for_model(
        &mut self,
        model: &str,
        include_private: bool,
        now: Time,
        by: Time,
    ) -> Result<Vec<(Id, Digest)>> {
        let sql = "SELECT id, surface FROM qualities JOIN servers ON id = server_id
                   WHERE status <> ? AND is_private <= ? AND (model IS NULL OR model <> ? OR prompt <> ? OR model_due_at <= ?)
                   ORDER BY CASE WHEN model_due_at > ? THEN 2 WHEN wanted_until > ? THEN 0 ELSE 1 END, COALESCE(model_due_at, 0), id";
        let args = args![Status::Deleted.as_str(), include_private, model, model::PROMPT_VERSION, by, now, now];
        self.select(sql, args, |row| Ok((row.get()?, row.get()?))).await
    }

    /// A server whose listing has changed since `surface` stays due.
    pub async fn note_model_turn(
        &mut self,
        server: Id,
        surface: Digest,
        model: &str,
        again_at: Option<Time>,
    ) -> Result<()> {
        let sql = "UPDATE qualities SET model = ?, prompt = ?, model_due_at = ? WHERE server_id = ? AND surface = ?";
        self.run(sql, args![model, model::PROMPT_VERSION, again_at, server, surface]).await.map(drop)
    }

    /// How many requests went to the model on the day, in UTC, of `now`.
    pub async fn model_requests(&mut self, now: Time) -> Result<u64> {
        let sql = "SELECT requests FROM model_requests WHERE day = ?";
        Ok(self.select(sql, args![now.date_naive().to_string()], |row| row.get()).await?.pop().unwrap_or(0))
    }

    pub async fn add_model_requests(&mut self, now: Time, requests: u64) -> Result<()> {
        let sql = "INSERT INTO model_requests (day, requests) VALUES (?, ?)
                   ON CONFLICT (day) DO UPDATE SET requests = model_requests.requests + excluded.requests";
        self.run(sql, args![now.date_naive().to_string(), requests as i64]).await.map(drop)
    }
}
