//! The log of sealed snapshots, and each host's standing in them.

use std::collections::HashMap;

use assay_core::{
    Digest, Time,
    ratings::{Decimal, operator::Grade},
};
use assay_seal::{Kind, Log, Method, Seal, Snapshot};

use crate::{
    Body, Result, Session,
    error::damaged,
    session::{Columns, args},
};

/// One entry of the log.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    pub index: u64,
    pub kind: Kind,
    pub at: Time,
    pub digest: Digest,
    pub checkpoint: String,
    pub signer: String,
    /// Whether its snapshot is still stored.
    pub is_kept: bool,
}

/// A host's score and grade, if it was on the board.
pub type Mark = Option<(Decimal<4>, Grade)>;

const SELECT: &str = "SELECT entry, kind, at, digest, checkpoint, signer, is_kept FROM seals";

fn read_entry(row: &mut Columns) -> Result<Entry> {
    Ok(Entry {
        index: row.get()?,
        kind: row.named()?,
        at: row.get()?,
        digest: row.get()?,
        checkpoint: row.get()?,
        signer: row.get()?,
        is_kept: row.get()?,
    })
}

fn read_mark(row: &mut Columns) -> Result<Mark> {
    Ok(row.maybe::<u64>()?.map(|units| Decimal::of(units as f64 / 1e4)).zip(row.maybe_named()?))
}

impl Session {
    pub async fn log(&mut self) -> Result<Log> {
        let entries = self
            .select("SELECT entry, digest FROM seals ORDER BY entry", args![], |row| {
                Ok((row.get::<u64>()?, row.get()?))
            })
            .await?;
        match entries.iter().zip(0..).find(|((entry, _), index)| entry != index) {
            Some((_, index)) => Err(damaged(format!("entry {index} of the log is missing"))),
            None => Ok(entries.into_iter().map(|(_, digest)| digest).collect()),
        }
    }

    /// `checkpoint` is of the log with `snapshot` as its entry `index`.
    pub async fn append_seal(
        &mut self,
        index: u64,
        (kind, at): (Kind, Time),
        snapshot: Body,
        checkpoint: &str,
        signer: &str,
    ) -> Result<()> {
        let sql =
            "INSERT INTO seals (entry, kind, at, digest, checkpoint, signer, is_kept) VALUES (?, ?, ?, ?, ?, ?, 1)";
        self.run(sql, args![index as i64, kind.as_str(), at, snapshot.digest(), checkpoint, signer]).await?;
        self.put_bodies(vec![snapshot]).await
    }

    pub async fn seal(&mut self, index: u64) -> Result<Option<Entry>> {
        Ok(self.select(&format!("{SELECT} WHERE entry = ?"), args![index as i64], read_entry).await?.pop())
    }

    /// Up to `limit` entries before the index `before`, the newest first.
    pub async fn seals(&mut self, kind: Option<Kind>, before: Option<u64>, limit: u32) -> Result<Vec<Entry>> {
        let sql = format!(
            "{SELECT} WHERE entry < ? AND kind {} ? ORDER BY entry DESC LIMIT ?",
            if kind.is_some() { "=" } else { "<>" }
        );
        let before = before.and_then(|index| i64::try_from(index).ok()).unwrap_or(i64::MAX);
        self.select(&sql, args![before, kind.map_or("", Kind::as_str), i64::from(limit)], read_entry).await
    }

    pub async fn latest_seal(&mut self, kind: Option<Kind>) -> Result<Option<Entry>> {
        Ok(self.seals(kind, None, 1).await?.pop())
    }

    /// `None` if it is no longer kept, or is by another version of the method.
    pub async fn snapshot<I: Method>(&mut self, entry: &Entry) -> Result<Option<Snapshot<I>>> {
        let Some(bytes) = self.bodies(&[entry.digest]).await?.remove(&entry.digest) else { return Ok(None) };
        let reading = tokio::task::spawn_blocking(move || serde_json::from_slice::<Snapshot<I>>(&bytes).ok());
        Ok(reading.await.map_err(damaged)?.filter(|snapshot| snapshot.method == I::VERSION))
    }

    pub async fn sealed_file(&mut self, entry: &Entry) -> Result<String> {
        let seal = Seal::new(&self.log().await?, entry.index, entry.checkpoint.clone(), entry.signer.clone());
        Ok(seal.ok_or_else(|| damaged("the log lacks that entry"))?.file(&self.text(entry.digest).await?))
    }

    /// Lets these snapshots go. Their digests stay.
    pub async fn drop_snapshots(&mut self, entries: &[&Entry]) -> Result<()> {
        let (indexes, digests): (Vec<_>, Vec<_>) =
            entries.iter().map(|entry| (entry.index as i64, entry.digest)).unzip();
        self.run_for_keys("UPDATE seals SET is_kept = 0 WHERE entry IN ({})", args![], &indexes).await?;
        // Two seals within a second can be of the same bytes.
        let sql = "DELETE FROM bodies WHERE NOT EXISTS (SELECT 1 FROM seals WHERE digest = hash AND is_kept = 1) AND hash IN ({})";
        self.run_for_keys(sql, args![], &digests).await
    }

    /// Stores what is new in the census at `index`. A host that `marks` lacks is unobserved.
    pub async fn add_standings(&mut self, index: u64, mut marks: HashMap<String, Mark>) -> Result<()> {
        let sql = "SELECT standings.host, score, grade FROM standings
                   JOIN (SELECT host, MAX(entry) AS last FROM standings GROUP BY host) AS latest ON latest.host = standings.host AND last = entry";
        for (host, known) in self.select(sql, args![], |row| Ok((row.get::<String>()?, read_mark(row)?))).await? {
            if *marks.entry(host.clone()).or_default() == known {
                marks.remove(&host);
            }
        }
        let rows = marks.into_iter().map(|(host, mark)| {
            args![host, index as i64, mark.map(|it| (it.0.value() * 1e4).round() as i64), mark.map(|it| it.1.as_str())]
        });
        self.run_for_rows("INSERT INTO standings (host, entry, score, grade) VALUES {}", rows.collect()).await
    }

    /// Each with its entry's index and time, the newest first.
    pub async fn standings(&mut self, host: &str, limit: u32) -> Result<Vec<(u64, Time, Mark)>> {
        let sql = "SELECT seals.entry, at, score, grade FROM standings JOIN seals ON seals.entry = standings.entry
                   WHERE host = ? ORDER BY seals.entry DESC LIMIT ?";
        self.select(sql, args![host, i64::from(limit)], |row| Ok((row.get()?, row.get()?, read_mark(row)?))).await
    }
}
