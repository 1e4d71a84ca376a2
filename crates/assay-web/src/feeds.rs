//! Atom feeds: the ecosystem's drift, and everything that happens to one server.

use askama::Template;
use assay_core::{Time, event::Event};
use assay_store::EventFilter;
use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
    routing::get,
};
use chrono::SecondsFormat;

use crate::{
    error::Problem,
    query::Parameters,
    site::Site,
    views::{self, ChangeQuery},
};

const MOST_ENTRIES: u32 = 50;

pub(crate) fn routes() -> Router<Site> {
    Router::new().route("/changes.atom", get(of_ecosystem)).route("/servers/{slug}/feed.atom", get(of_server))
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    title: String,
    base_url: String,
    /// Its own path, and its page's.
    path: String,
    page: String,
    events: Vec<Event>,
    /// Its date while it has no entry.
    created_at: Time,
}

impl Feed {
    fn stamp(at: &Time) -> String {
        at.to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    fn updated_at(&self) -> Time {
        self.events.iter().map(|event| event.at).max().unwrap_or(self.created_at)
    }

    fn respond(mut self, site: &Site) -> Result<Response, Problem> {
        self.events.iter_mut().for_each(|event| event.happening = event.happening.clone().shown_to(site.audience()));
        Ok(([(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")], self.render()?).into_response())
    }
}

async fn of_ecosystem(
    State(site): State<Site>,
    Parameters(query): Parameters<ChangeQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (events, _) = query.run(&site, &mut site.store.read().await?, None).await?;
    let filter = Some(query.page_at(""))
        .filter(|filter| !filter.is_empty())
        .map(|filter| format!("?{filter}"))
        .unwrap_or_default();
    let (path, page) = (format!("/changes.atom{filter}"), format!("/changes{filter}"));
    let title = "Assay: changes in MCP servers".to_owned();
    Feed { title, base_url: site.base_url(&headers), path, page, events, created_at: Time::UNIX_EPOCH }.respond(&site)
}

async fn of_server(
    State(site): State<Site>,
    Path(slug): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let mut session = site.store.read().await?;
    let id = session.server_with_slug(&slug).await?;
    let server = site.visible_server(&mut session, id).await?;
    // Whoever follows a server wants it probed often.
    site.note_view(&server);
    let mut filter = EventFilter::default();
    (filter.server, filter.is_news, filter.include_private) = (Some(server.id), true, true);
    let (events, page, profile) =
        (session.events(&filter, MOST_ENTRIES).await?, views::page_path(&server.slug), &server.evidence.profile);
    let (title, path) = (format!("Assay: {}", profile.name), format!("{page}/feed.atom"));
    Feed { title, base_url: site.base_url(&headers), path, page, events, created_at: profile.read_at }.respond(&site)
}
