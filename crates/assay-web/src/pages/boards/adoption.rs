//! The Top 500, its method, and each snapshot's raw values.

use std::io;

use askama::Template;
use assay_core::{
    ratings::adoption::{Component, Count, Feed, Inputs, Ranked, Repository, Usage, method},
    table::Table,
};
use assay_seal::Kind;
use assay_store::Entry;
use axum::{
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{Frame, format, render, server_path};
use crate::{
    boards::Adoption,
    error::Problem,
    query::{Paging, Parameters},
    site::Site,
};

const COLUMNS: &str = "rank name index movement downloads_points community_points presence_points maintenance_points \
    weekly_downloads downloads_sources downloads_read_at weekly_pulls total_pulls pulls_sources pulls_read_at \
    stars forks repository_sharers pushed_at repository_source repository_read_at released_at catalogs";

fn date_path(entry: &Entry) -> String {
    format!("/metrics/{}", entry.at.date_naive())
}

fn counts_of(usage: &Usage) -> [&[Count]; 2] {
    [&usage.downloads, &usage.pulls]
}

fn community_of(repository: &Repository) -> [Option<u64>; 2] {
    [repository.stars, repository.forks]
}

fn sum(counts: &[Count], value: impl Fn(&Count) -> Option<u64>) -> Option<u64> {
    counts.iter().filter_map(value).reduce(u64::saturating_add)
}

#[derive(Template)]
#[template(path = "boards/top.html")]
struct TopPage<'a> {
    frame: Frame,
    board: Option<&'a Adoption>,
    rows: Vec<(&'a Ranked, &'a Usage)>,
}

pub(super) async fn top(State(site): State<Site>) -> Result<Response, Problem> {
    let board = site.boards.adoption.latest(&site.store).await?;
    // A tie at the last rank can be of any size.
    let rows = board
        .iter()
        .flat_map(|board| board.rows())
        .take_while(|(it, _)| it.rank <= method::TOP)
        .take(2 * method::TOP as usize);
    render(&TopPage { frame: Frame::new(&site, "Top 500", "/mcp-500"), board: board.as_ref(), rows: rows.collect() })
}

#[derive(Template)]
#[template(path = "boards/adoption_method.html")]
struct MethodPage {
    frame: Frame,
    board: Option<Adoption>,
}

pub(super) async fn method(State(site): State<Site>) -> Result<Response, Problem> {
    let board = site.boards.adoption.latest(&site.store).await?;
    render(&MethodPage { frame: Frame::new(&site, "Assay Adoption Index", "/mcp-500"), board })
}

/// The last of each day, the newest first.
async fn daily_entries(site: &Site) -> Result<Vec<Entry>, Problem> {
    let mut entries = site.store.read().await?.seals(Some(Kind::Adoption), None, u32::MAX).await?;
    entries.dedup_by_key(|entry| entry.at.date_naive());
    Ok(entries)
}

#[derive(Template)]
#[template(path = "boards/metrics.html")]
struct SnapshotsPage {
    frame: Frame,
    entries: Vec<Entry>,
}

pub(super) async fn snapshots(State(site): State<Site>) -> Result<Response, Problem> {
    render(&SnapshotsPage {
        frame: Frame::new(&site, "Adoption snapshots", "/mcp-500"),
        entries: daily_entries(&site).await?,
    })
}

#[derive(Template)]
#[template(path = "boards/raw_values.html")]
struct RawPage<'a> {
    frame: Frame,
    board: &'a Adoption,
    rows: Vec<(&'a Ranked, &'a Usage)>,
    next: Option<String>,
}

pub(super) async fn raw_values(
    State(site): State<Site>,
    Path(file): Path<String>,
    Parameters(paging): Parameters<Paging>,
) -> Result<Response, Problem> {
    let date = file.strip_suffix(".csv").unwrap_or(&file);
    let entry = daily_entries(&site).await?.into_iter().find(|entry| entry.at.date_naive().to_string() == date);
    let entry = entry.ok_or_else(|| Problem::not_found("No adoption snapshot has that date."))?;
    let board = site.boards.adoption.of(&site.store, entry).await?;
    if date != file {
        let table = tokio::task::spawn_blocking(move || as_csv(&board)).await.ok().and_then(Result::ok);
        let table =
            table.ok_or_else(|| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "The table could not be made."))?;
        return Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], table).into_response());
    }
    let (rows, next) = paging.cut(board.rows())?;
    render(&RawPage { frame: Frame::new(&site, format!("Adoption on {date}"), "/mcp-500"), board: &board, rows, next })
}

fn as_csv(board: &Adoption) -> io::Result<Vec<u8>> {
    let (inputs, mut table): (&Inputs, _) = (&board.snapshot.inputs, Table::new(Vec::new(), COLUMNS)?);
    let sources = |counts: &[Count]| counts.iter().filter_map(|it| it.source.as_deref()).collect::<Vec<_>>().join(" ");
    let read_at = |counts: &[Count]| counts.iter().filter_map(|it| it.at).min();
    for (Ranked { components: points, index, movement, name, rank }, usage) in board.rows() {
        let (Usage { downloads, pulls, released_at, .. }, repository) =
            (usage, usage.repository.clone().unwrap_or_default());
        let catalogs: Vec<_> =
            usage.catalogs.iter().filter_map(|place| Some(&*inputs.catalogs.get(*place as usize)?.source)).collect();
        table.add(json!([
            rank,
            name,
            index,
            movement,
            points[0],
            points[1],
            points[2],
            points[3],
            sum(downloads, |it| it.value),
            sources(downloads),
            read_at(downloads),
            sum(pulls, |it| inputs.weekly_growth(it)),
            sum(pulls, |it| it.value),
            sources(pulls),
            read_at(pulls),
            repository.stars,
            repository.forks,
            repository.stars.map(|_| repository.sharers),
            repository.pushed_at,
            repository.source,
            repository.at,
            released_at,
            catalogs.join(" "),
        ]))?;
    }
    table.finish()
}
