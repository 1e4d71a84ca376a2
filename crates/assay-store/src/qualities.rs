//! The rules judge's scores: what lists show, their history, and their spread.

use std::collections::BTreeMap;

use assay_core::{
    Digest, Time, json,
    quality::{Distribution, METHOD, Quality, Score, Tier},
    record::Status,
};

use crate::{Id, Result, Session, session::args};

/// The score of one surface of a server.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct QualityStep {
    pub at: Time,
    pub surface: Digest,
    pub method: String,
    pub overall: Score,
    pub definition_quality: Score,
    pub coherence: Score,
}

/// What is stored when a server's listing or the method has changed.
#[derive(Debug, Clone)]
pub struct QualityUpdate {
    server: Id,
    basis: Option<Digest>,
    scored: Option<(QualityStep, Distribution)>,
}

impl QualityUpdate {
    /// What a stored score must be for, to be that of `surface` today.
    pub fn basis(surface: Option<Digest>) -> Option<Digest> {
        surface.map(|surface| Digest::of_parts([surface.as_bytes(), METHOD.as_bytes()]))
    }

    pub fn new(server: Id, at: Time, surface: Option<Digest>, quality: Option<&Quality>) -> Self {
        let scored = surface.zip(quality).map(|(surface, quality)| {
            let &Quality { overall, definition_quality, .. } = quality;
            let (method, coherence) = (quality.method.to_owned(), quality.coherence.breakdown.score);
            (QualityStep { at, surface, method, overall, definition_quality, coherence }, Distribution::of(quality))
        });
        Self { server, basis: Self::basis(surface), scored }
    }
}

/// Deleted servers are not counted.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct QualityFigures {
    pub servers: BTreeMap<Tier, u64>,
    pub tools: Distribution,
}

impl Session {
    pub async fn put_qualities(&mut self, updates: &[QualityUpdate]) -> Result<()> {
        let sql = "WITH new (id, quality, basis) AS (VALUES {})
                   UPDATE servers SET quality = new.quality, quality_basis = new.basis FROM new WHERE servers.id = new.id";
        let rows =
            updates.iter().map(|it| args![it.server, it.scored.as_ref().map(|(step, _)| step.overall), it.basis]);
        self.run_for_rows(sql, rows.collect()).await?;

        let unscored: Vec<_> = updates.iter().filter(|it| it.scored.is_none()).map(|it| it.server).collect();
        self.run_for_keys("DELETE FROM qualities WHERE server_id IN ({})", args![], &unscored).await?;

        let scored = || updates.iter().filter_map(|it| Some((it.server, it.scored.as_ref()?)));
        let sql = "INSERT INTO qualities (server_id, surface, distribution, model_due_at) VALUES {}
                   ON CONFLICT (server_id) DO UPDATE
                   SET surface = excluded.surface, distribution = excluded.distribution, model_due_at = excluded.model_due_at";
        let rows = scored().map(|(server, (step, spread))| args![server, step.surface, json::compact(spread), step.at]);
        self.run_for_rows(sql, rows.collect()).await?;

        let sql = "INSERT INTO quality_steps (server_id, at, surface, method, overall, definition_quality, coherence) VALUES {}";
        let rows = scored().map(|(server, (it, _))| {
            args![server, it.at, it.surface, it.method.as_str(), it.overall, it.definition_quality, it.coherence]
        });
        self.run_for_rows(sql, rows.collect()).await
    }

    /// The newest `limit` steps, oldest first.
    pub async fn quality_history(&mut self, server: Id, limit: u32) -> Result<Vec<QualityStep>> {
        let sql = "SELECT at, surface, method, overall, definition_quality, coherence FROM quality_steps
                   WHERE server_id = ? ORDER BY id DESC LIMIT ?";
        let steps = self.select(sql, args![server, i64::from(limit)], |row| {
            Ok(QualityStep {
                at: row.get()?,
                surface: row.get()?,
                method: row.get()?,
                overall: row.get()?,
                definition_quality: row.get()?,
                coherence: row.get()?,
            })
        });
        Ok(steps.await?.into_iter().rev().collect())
    }

    pub async fn quality_figures(&mut self, include_private: bool) -> Result<QualityFigures> {
        let sql = "SELECT quality, distribution FROM qualities JOIN servers ON id = server_id WHERE status <> ? AND is_private <= ?";
        let rows = self.select(sql, args![Status::Deleted.as_str(), include_private], |row| {
            Ok((row.get::<Score>()?, row.json::<Distribution>()?))
        });
        let mut figures =
            QualityFigures { servers: Tier::ALL.iter().map(|tier| (*tier, 0)).collect(), ..Default::default() };
        for (overall, tools) in rows.await? {
            *figures.servers.entry(overall.tier()).or_default() += 1;
            figures.tools.add(&tools);
        }
        Ok(figures)
    }
}
