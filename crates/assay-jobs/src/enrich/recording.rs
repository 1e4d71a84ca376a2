//! Storing what a service answered, with the ratings that follow from it.

use assay_core::{
    cadence,
    event::Happening,
    json,
    metadata::{Answer, Fetched, Maintained},
};
use assay_probe::sources::{Found, Lookup};
use assay_store::{Body, NewObservation, Result, SubjectUpdate};
use chrono::{TimeDelta, Utc};
use serde::{Serialize, de::DeserializeOwned};

use super::providers::Results;
use crate::{Context, rating};

const RETRY: TimeDelta = TimeDelta::hours(1);

pub(super) async fn store<T: Serialize + DeserializeOwned + Maintained>(
    context: &Context,
    results: Results<T>,
) -> Result<()> {
    let at = Utc::now();
    let ids: Vec<_> = results.iter().map(|(id, _)| *id).collect();
    let mut session = context.store.write().await?;
    let mut subjects = session.subjects::<Fetched<T>>(&ids).await?;
    let (mut bodies, mut observations, mut updates) = (Vec::new(), Vec::new(), Vec::new());
    for (id, result) in results {
        let (name, earlier) = subjects.remove(&id).map(|it| (it.name, it.summary.answer)).unwrap_or_default();
        let maintainer_in = |answer: &Answer<T>| answer.found.as_ref()?.maintainer().map(str::to_owned);
        let former = earlier.as_ref().and_then(maintainer_in);
        let (fetched, outcome) = match result {
            Err(trouble) => (Fetched { answer: earlier, failure: Some(trouble.to_string()) }, "failed"),
            Ok(Lookup { source, etag, found }) => {
                let (found, etag) = match (found, earlier) {
                    (Found::New(facts), _) => (Some(facts), etag),
                    (Found::Unchanged, Some(earlier)) => (earlier.found, etag.or(earlier.etag)),
                    _ => (None, None),
                };
                let outcome = if found.is_some() { "found" } else { "missing" };
                (Fetched { answer: Some(Answer { at, source, etag, found }), failure: None }, outcome)
            }
        };
        let answer = fetched.answer.as_ref().filter(|_| fetched.failure.is_none());
        if let Some((from, to)) =
            former.zip(answer.and_then(maintainer_in)).filter(|(from, to)| !from.eq_ignore_ascii_case(to))
        {
            let (happening, servers) =
                (Happening::Maintainer { of: name, from, to }, session.servers_needing(&[id]).await?);
            session.add_events(servers.into_iter().map(|server| (server, at, happening.clone())).collect()).await?;
        }
        let body = match answer {
            Some(answer) => answer.found.as_ref().map(|facts| Body::new(json::compact(facts))),
            None => Some(Body::new(json::compact(&serde_json::json!({ "failure": fetched.failure })))),
        };
        let source = answer.map(|answer| answer.source.clone());
        let due_at = at + if answer.is_some() { cadence::ENRICH } else { RETRY };
        observations.push(NewObservation {
            subject: id,
            at,
            source,
            outcome,
            body: body.as_ref().map(Body::digest),
            surface: None,
        });
        updates.push(SubjectUpdate { id, at, outcome, summary: json::compact(&fetched), due_at });
        bodies.extend(body);
    }
    session.put_bodies(bodies).await?;
    session.observe(observations).await?;
    session.update_subjects(updates).await?;
    let servers = session.servers_needing(&ids).await?;
    rating::rate(&mut session, &servers, at).await?;
    session.commit().await
}
