//! The routes of the sealed boards and their log.

use std::collections::BTreeMap;

use assay_core::ratings::{
    adoption::{Completeness, Component},
    operator::Coverage,
};
use axum::{
    Json,
    extract::{Path, State},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    error::Problem,
    query::{Paging, Parameters, parse},
    site::Site,
    views::{Dossier, FindingView, SnapshotView, StandingView},
};

pub(super) fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new()
        .routes(routes!(list_operators))
        .routes(routes!(get_operator))
        .routes(routes!(get_finding))
        .routes(routes!(list_adoption))
        .routes(routes!(list_snapshots))
        .routes(routes!(prove_inclusion))
        .routes(routes!(prove_consistency))
}

fn unsealed() -> Problem {
    Problem::not_found("No such board has been sealed here yet.")
}

#[derive(Serialize, ToSchema)]
struct OperatorList {
    operators: Vec<StandingView>,
    next_cursor: Option<String>,
    coverage: Coverage,
    method: String,
    snapshot: SnapshotView,
}

/// The operator board, from the highest score.
#[utoipa::path(get, path = "/api/v1/operators", params(Paging), responses(
    (status = OK, description = "One page of it", body = OperatorList),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
    (status = NOT_FOUND, description = "No census yet", body = Problem, content_type = "application/problem+json"),
))]
async fn list_operators(
    State(site): State<Site>,
    Parameters(paging): Parameters<Paging>,
) -> Result<Json<OperatorList>, Problem> {
    let board = site.boards.operators.latest(&site.store).await?.ok_or_else(unsealed)?;
    let (page, next_cursor) = paging.cut(board.snapshot.outputs.operators.iter())?;
    Ok(Json(OperatorList {
        operators: page.into_iter().map(|standing| StandingView::new(&standing.host, Some(standing))).collect(),
        next_cursor,
        coverage: board.snapshot.outputs.coverage,
        method: board.snapshot.method.clone(),
        snapshot: (&board.entry).into(),
    }))
}

/// One host's dossier.
#[utoipa::path(get, path = "/api/v1/operators/{host}", params(("host" = String, Path, description = "A hostname")), responses(
    (status = OK, description = "Its dossier", body = Dossier),
    (status = NOT_FOUND, description = "No such host", body = Problem, content_type = "application/problem+json"),
))]
async fn get_operator(State(site): State<Site>, Path(host): Path<String>) -> Result<Json<Dossier>, Problem> {
    let board = site.boards.operators.latest(&site.store).await?;
    let (board, host, standing) = Dossier::find(&board, &host)?;
    Ok(Json(Dossier::load(&mut site.store.read().await?, board, host, standing).await?))
}

/// One finding of a dossier, with its diff and its `curl` handshake.
#[utoipa::path(get, path = "/api/v1/findings/{id}", params(("id" = u64, Path, description = "The number in its page's path")), responses(
    (status = OK, description = "The finding", body = FindingView),
    (status = NOT_FOUND, description = "No such finding", body = Problem, content_type = "application/problem+json"),
))]
async fn get_finding(State(site): State<Site>, Path(id): Path<String>) -> Result<Json<FindingView>, Problem> {
    Ok(Json(FindingView::load(&mut site.store.read().await?, &id, site.audience()).await?))
}

#[derive(Serialize, ToSchema)]
struct AdoptionList {
    servers: Vec<RankView>,
    next_cursor: Option<String>,
    completeness: Vec<Completeness>,
    method: String,
    snapshot: SnapshotView,
}

#[derive(Serialize, ToSchema)]
struct RankView {
    name: String,
    rank: u32,
    index: f64,
    /// The places that it has risen. Null if it was not ranked before.
    movement: Option<i64>,
    /// Null where it is void or was not measured.
    #[schema(value_type = BTreeMap<String, Option<f64>>)]
    components: BTreeMap<Component, Option<f64>>,
    /// Whether any catalog lists it.
    cataloged: bool,
}

/// The Adoption Index, by rank. It measures use, and is neither quality nor endorsement.
#[utoipa::path(get, path = "/api/v1/adoption", params(Paging), responses(
    (status = OK, description = "One page of it", body = AdoptionList),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
    (status = NOT_FOUND, description = "No snapshot yet", body = Problem, content_type = "application/problem+json"),
))]
async fn list_adoption(
    State(site): State<Site>,
    Parameters(paging): Parameters<Paging>,
) -> Result<Json<AdoptionList>, Problem> {
    let board = site.boards.adoption.latest(&site.store).await?.ok_or_else(unsealed)?;
    let (page, next_cursor) = paging.cut(board.rows())?;
    let servers = page.into_iter().map(|(ranked, usage)| RankView {
        name: ranked.name.clone(),
        rank: ranked.rank,
        index: ranked.index.value(),
        movement: ranked.movement,
        components: Component::ALL.iter().copied().zip(ranked.components.map(|points| Some(points?.value()))).collect(),
        cataloged: !usage.catalogs.is_empty(),
    });
    let (completeness, method) = (board.snapshot.outputs.completeness.clone(), board.snapshot.method.clone());
    Ok(Json(AdoptionList {
        servers: servers.collect(),
        next_cursor,
        completeness,
        method,
        snapshot: (&board.entry).into(),
    }))
}

#[derive(Serialize, ToSchema)]
struct SnapshotList {
    snapshots: Vec<SnapshotView>,
    next_cursor: Option<String>,
}

/// Every entry of the log, the newest first.
#[utoipa::path(get, path = "/api/v1/snapshots", params(Paging), responses(
    (status = OK, description = "One page of them", body = SnapshotList),
    (status = BAD_REQUEST, description = "A wrong parameter", body = Problem, content_type = "application/problem+json"),
))]
async fn list_snapshots(
    State(site): State<Site>,
    Parameters(paging): Parameters<Paging>,
) -> Result<Json<SnapshotList>, Problem> {
    let (before, limit) = (paging.cursor()?.map(|index| index as u64), paging.limit()? as u32);
    let entries = site.store.read().await?.seals(None, before, limit).await?;
    let next_cursor = entries.last().filter(|entry| entry.index > 0).map(|entry| entry.index.to_string());
    Ok(Json(SnapshotList { snapshots: entries.iter().map(SnapshotView::from).collect(), next_cursor }))
}

/// An RFC 6962 proof. Hashes are in Base64.
#[derive(Serialize, ToSchema)]
struct Proof {
    size: u64,
    /// Of the log at that size.
    root: String,
    proof: Vec<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct InclusionQuery {
    /// The entry's place in the log, from 0.
    #[param(value_type = u64, required = true)]
    index: String,
    /// A size that the log has had. By default, its size now.
    #[param(value_type = Option<u64>)]
    size: String,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ConsistencyQuery {
    /// The size in the earlier checkpoint.
    #[param(value_type = u64, required = true, minimum = 1)]
    from: String,
    /// The size in the later one. By default, the log's size now.
    #[param(value_type = Option<u64>)]
    to: String,
}

type Prover = fn(&assay_seal::Log, u64, u64) -> Option<Vec<String>>;

async fn prove(
    site: &Site,
    (name, first): (&str, &str),
    size: Option<u64>,
    prover: Prover,
) -> Result<Json<Proof>, Problem> {
    let first =
        parse(name, first)?.ok_or_else(|| Problem::bad_request(format!("The parameter `{name}` is needed.")))?;
    let log = site.store.read().await?.log().await?;
    let size = size.unwrap_or(log.size());
    let proof = log.root(size).zip(prover(&log, first, size)).map(|(root, proof)| Json(Proof { size, root, proof }));
    proof.ok_or_else(|| Problem::bad_request(format!("There is no such proof in a log of size {}.", log.size())))
}

/// Proves that an entry is in the log.
#[utoipa::path(get, path = "/api/v1/log/inclusion", params(InclusionQuery), responses(
    (status = OK, description = "The proof", body = Proof),
    (status = BAD_REQUEST, description = "No such entry or size", body = Problem, content_type = "application/problem+json"),
))]
async fn prove_inclusion(
    State(site): State<Site>,
    Parameters(query): Parameters<InclusionQuery>,
) -> Result<Json<Proof>, Problem> {
    prove(&site, ("index", &query.index), parse("size", &query.size)?, assay_seal::Log::inclusion).await
}

/// Proves that the log only grew between two sizes.
#[utoipa::path(get, path = "/api/v1/log/consistency", params(ConsistencyQuery), responses(
    (status = OK, description = "The proof", body = Proof),
    (status = BAD_REQUEST, description = "No such sizes", body = Problem, content_type = "application/problem+json"),
))]
async fn prove_consistency(
    State(site): State<Site>,
    Parameters(query): Parameters<ConsistencyQuery>,
) -> Result<Json<Proof>, Problem> {
    prove(&site, ("from", &query.from), parse("to", &query.to)?, assay_seal::Log::consistency).await
}
