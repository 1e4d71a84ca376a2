//! Asking the model judge about the definitions that it has not seen.

use assay_core::{Digest, Time, quality::model::is_needed_for, surface::Surface};
use assay_probe::sources::model::Model;
use assay_store::{Error, Id, Result};
use chrono::{TimeDelta, Utc};
use futures::StreamExt;
use serde::Serialize;

use crate::{Context, Scope};

/// After a model gave no usable answer about a tool. Asking sooner would spend the budget on the same few.
const RETRY: TimeDelta = TimeDelta::days(1);
/// After the model failed on a server, so that the next run begins with another.
const RETRY_AFTER_STOP: TimeDelta = TimeDelta::hours(1);
/// While others wait, one server gets a quarter of the budget, or this many tools.
const LEAST_SHARE: usize = 25;
/// After this, a scheduled turn ends, so that a server that is viewed meanwhile comes next.
const TURN: TimeDelta = TimeDelta::minutes(1);

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct JudgeReport {
    pub requests: u64,
    /// Definitions that got marks in this run.
    pub scored: u64,
    /// Servers that still have a tool pending.
    pub servers_pending: u64,
    pub problem: Option<String>,
    /// Whether the model is away or the day's budget is spent.
    #[serde(skip)]
    pub has_stopped: bool,
}

/// `None` when no model is set.
pub async fn judge(context: &Context, scope: Scope) -> Result<Option<JudgeReport>> {
    let Some(config) = &context.config.model else { return Ok(None) };
    let (began, mut session) = (Utc::now(), context.store.read().await?);
    let by = if scope == Scope::All { began + RETRY } else { began };
    let due = session.due_for_model(&config.name, config.sees_private, began, by).await?;
    let model = Model::new(&context.net, config, session.model_requests(began).await?);
    drop(session);
    let mut report = JudgeReport { servers_pending: due.len() as u64, ..JudgeReport::default() };
    let share = if due.len() > 1 { (config.budget as usize / 4).max(LEAST_SHARE) } else { usize::MAX };
    for (server, surface) in due {
        if model.progress().has_stopped || (scope == Scope::Due && Utc::now() - began > TURN) {
            break;
        }
        let again_at = judge_surface(context, &model, &config.name, (surface, share), &mut report).await?;
        note_turn(context, (server, surface), &config.name, again_at).await?;
        report.servers_pending -= u64::from(again_at.is_none());
    }
    let progress = model.progress();
    Ok(Some(JudgeReport { problem: progress.problem, has_stopped: progress.has_stopped, ..report }))
}

/// Asks about `share` tools at most. Returns when to ask again, if a tool is left pending.
async fn judge_surface(
    context: &Context,
    model: &Model<'_>,
    name: &str,
    (surface, share): (Digest, usize),
    report: &mut JudgeReport,
) -> Result<Option<Time>> {
    let mut session = context.store.read().await?;
    let tools = match session.document::<Surface>(surface).await {
        Err(Error::Damaged(_)) => return Ok(Some(Utc::now() + RETRY)),
        surface => surface?.tools,
    };
    let known = session.model_marks(&tools, name).await?;
    drop(session);
    let mut answers = model.judge(&tools, &known, share);
    while let Some((index, marks)) = answers.next().await {
        let (mut session, now, requests) = (context.store.write().await?, Utc::now(), model.progress().requests);
        session.add_model_requests(now, requests - std::mem::replace(&mut report.requests, requests)).await?;
        if let Some(marks) = marks {
            session.put_model_marks(&tools[index], name, now, &marks).await?;
            report.scored += 1;
        }
        session.commit().await?;
    }
    let known = context.store.read().await?.model_marks(&tools, name).await?;
    let is_pending = tools.iter().zip(known).any(|(tool, marks)| marks.is_none() && is_needed_for(tool));
    let progress = model.progress();
    let is_its_fault = !progress.has_stopped || progress.is_answering_nonsense();
    Ok(is_pending.then(|| Utc::now() + if is_its_fault { RETRY } else { RETRY_AFTER_STOP }))
}

async fn note_turn(
    context: &Context,
    (server, surface): (Id, Digest),
    name: &str,
    again_at: Option<Time>,
) -> Result<()> {
    let mut session = context.store.write().await?;
    session.note_model_turn(server, surface, name, again_at).await?;
    session.commit().await
}
