//! Which alerts have reached which webhook.

use assay_core::{Digest, Time, event::Event};

use crate::{
    Result, Session,
    events::{SELECT_EVENTS, read_event},
    session::args,
};

impl Session {
    /// The oldest alert since `since` that `hook` has not had, and that is not waiting for a later attempt.
    pub async fn next_alert(&mut self, hook: Digest, since: Time, now: Time) -> Result<Option<Event>> {
        let sql = format!(
            "{SELECT_EVENTS} WHERE is_alert = 1 AND at >= ? AND NOT EXISTS (
                 SELECT 1 FROM deliveries WHERE event_id = events.id AND hook = ? AND (due_at IS NULL OR due_at > ?)
             ) ORDER BY at, events.id LIMIT 1"
        );
        Ok(self.select(&sql, args![since, hook, now], read_event).await?.pop())
    }

    /// Keeps others from sending it until `until`, and returns which attempt this is, from 1.
    pub async fn claim_alert(&mut self, event: i64, hook: Digest, until: Time) -> Result<u64> {
        let sql = "INSERT INTO deliveries (event_id, hook, attempts, due_at) VALUES (?, ?, 1, ?)
                   ON CONFLICT (event_id, hook) DO UPDATE SET attempts = deliveries.attempts + 1, due_at = excluded.due_at
                   RETURNING attempts";
        Ok(self.select(sql, args![event, hook, until], |row| row.get()).await?.pop().unwrap_or(1))
    }

    /// `retry_at` is `None` once it is delivered.
    pub async fn settle_alert(&mut self, event: i64, hook: Digest, retry_at: Option<Time>) -> Result<()> {
        self.run("UPDATE deliveries SET due_at = ? WHERE event_id = ? AND hook = ?", args![retry_at, event, hook])
            .await
            .map(drop)
    }
}
