//! The files that a verifier fetches: the key, the checkpoint, and the sealed snapshots.

use assay_store::Entry;
use axum::{
    Router,
    extract::{Path, State},
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};

use crate::{error::Problem, site::Site};

pub(crate) fn routes() -> Router<Site> {
    let of_latest = |text: fn(Entry) -> String| {
        get(move |State(site): State<Site>| async move {
            let entry = site.store.read().await?.latest_seal(None).await?;
            let entry = entry.ok_or_else(|| Problem::not_found("Nothing has been sealed here yet."))?;
            Ok::<_, Problem>(([(header::CACHE_CONTROL, "no-cache")], text(entry)))
        })
    };
    Router::new()
        .route("/log/key", of_latest(|entry| entry.signer + "\n"))
        .route("/log/checkpoint", of_latest(|entry| entry.checkpoint))
        .route("/snapshots/{file}", get(snapshot))
}

/// `file` is an entry's index, or a kind for its newest, and then `.json`.
async fn snapshot(State(site): State<Site>, Path(file): Path<String>) -> Result<impl IntoResponse, Problem> {
    let (mut session, name) = (site.store.read().await?, file.strip_suffix(".json").unwrap_or_default());
    let entry = match (name.parse::<u32>(), name.parse()) {
        (Ok(index), _) => session.seal(index.into()).await?,
        (_, Ok(kind)) => session.latest_seal(Some(kind)).await?,
        _ => None,
    };
    let entry = entry.ok_or_else(|| Problem::not_found("The log has no such snapshot."))?;
    if !entry.is_kept {
        let detail = format!(
            "This snapshot is no longer kept. Its digest, {}, stays in the log, and a copy still verifies.",
            entry.digest
        );
        return Err(Problem::new(StatusCode::GONE, detail));
    }
    let saved_as = format!("attachment; filename=\"{}-{}-{}.json\"", entry.kind, entry.at.date_naive(), entry.index);
    let headers = [(header::CONTENT_TYPE, "application/json".to_owned()), (header::CONTENT_DISPOSITION, saved_as)];
    Ok((headers, session.sealed_file(&entry).await?))
}
