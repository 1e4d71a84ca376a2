//! The routes of drift and of transcripts.

use assay_store::{Server, Session};
use axum::{
    Json,
    extract::{Path, State},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::named;
use crate::{
    error::Problem,
    query::Parameters,
    site::Site,
    views::{ChangeQuery, ChangeView, PairQuery, PairView, TranscriptView},
};

const MOST_TRANSCRIPTS: u32 = 50;

pub(super) fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new()
        .routes(routes!(list_changes))
        .routes(routes!(list_server_changes))
        .routes(routes!(compare))
        .routes(routes!(list_transcripts))
}

#[derive(Serialize, ToSchema)]
struct ChangeList {
    /// The newest first.
    changes: Vec<ChangeView>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

async fn page(
    site: &Site,
    mut session: Session,
    server: Option<&Server>,
    query: &ChangeQuery,
) -> Result<Json<ChangeList>, Problem> {
    let (events, next) = query.run(site, &mut session, server).await?;
    let changes = ChangeView::load(&mut session, events, site.audience()).await?;
    Ok(Json(ChangeList { changes, next_cursor: next.map(|id| id.to_string()) }))
}

/// The drift of all servers. Volatile changes are left out unless `class` asks for them.
#[utoipa::path(get, path = "/api/v1/changes", params(ChangeQuery), responses(
    (status = OK, description = "One page of changes", body = ChangeList),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
))]
async fn list_changes(
    State(site): State<Site>,
    Parameters(query): Parameters<ChangeQuery>,
) -> Result<Json<ChangeList>, Problem> {
    page(&site, site.store.read().await?, None, &query).await
}

/// Each change of what a server declares, classified.
#[utoipa::path(get, path = "/api/v1/servers/{name}/changes", params(("name" = String, Path, description = "The registry name, URL-encoded"), ChangeQuery), responses(
    (status = OK, description = "One page of changes", body = ChangeList),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
    (status = NOT_FOUND, description = "No such server", body = Problem, content_type = "application/problem+json"),
))]
async fn list_server_changes(
    State(site): State<Site>,
    Path(name): Path<String>,
    Parameters(query): Parameters<ChangeQuery>,
) -> Result<Json<ChangeList>, Problem> {
    let (session, server) = named(&site, &name).await?;
    page(&site, session, Some(&server), &query).await
}

/// The diff of any two surfaces that a server has listed.
#[utoipa::path(get, path = "/api/v1/servers/{name}/diff", params(("name" = String, Path, description = "The registry name, URL-encoded"), PairQuery), responses(
    (status = OK, description = "The diff", body = PairView),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
    (status = NOT_FOUND, description = "No such server or surface", body = Problem, content_type = "application/problem+json"),
))]
async fn compare(
    State(site): State<Site>,
    Path(name): Path<String>,
    Parameters(query): Parameters<PairQuery>,
) -> Result<Json<PairView>, Problem> {
    let (session, server) = named(&site, &name).await?;
    PairView::load(&site, session, &server, &query).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct TranscriptList {
    /// The newest 50, newest first.
    transcripts: Vec<TranscriptView>,
}

/// What a server's endpoints said in each probe in which their state, surface or findings were new.
#[utoipa::path(get, path = "/api/v1/servers/{name}/transcripts", params(("name" = String, Path, description = "The registry name, URL-encoded")), responses(
    (status = OK, description = "Its transcripts", body = TranscriptList),
    (status = NOT_FOUND, description = "No such server", body = Problem, content_type = "application/problem+json"),
))]
async fn list_transcripts(State(site): State<Site>, Path(name): Path<String>) -> Result<Json<TranscriptList>, Problem> {
    let (mut session, server) = named(&site, &name).await?;
    let kept = session.transcripts(server.id, MOST_TRANSCRIPTS).await?;
    Ok(Json(TranscriptList { transcripts: TranscriptView::load(&mut session, &server, &kept).await? }))
}
