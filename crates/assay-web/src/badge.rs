//! The badges that authors put in their READMEs.

use askama::Template;
use assay_core::ratings::trust;
use assay_store::Server;
use axum::{
    extract::{Path, State},
    http::header,
    response::{IntoResponse, Response},
};

use crate::{error::Problem, site::Site};

/// For A to D.
const COLOURS: [&str; 4] = ["#17714b", "#20649c", "#8a5a00", "#a8362b"];
const GREY: &str = "#646b75";

#[derive(Template)]
#[template(path = "badge.svg")]
struct Badge {
    label: &'static str,
    label_width: usize,
    value: String,
    value_width: usize,
    colour: &'static str,
}

fn badge(label: &'static str, value: String, rank: Option<usize>) -> Result<Response, Problem> {
    let (label_width, value_width) = (44 + label.len() * 6, 18 + value.len() * 6);
    let badge = Badge { label, label_width, value, value_width, colour: rank.map_or(GREY, |rank| COLOURS[rank]) };
    Ok(([(header::CONTENT_TYPE, "image/svg+xml"), (header::CACHE_CONTROL, "max-age=3600")], badge.render()?)
        .into_response())
}

async fn server(site: &Site, slug: &str) -> Result<Server, Problem> {
    let mut session = site.store.read().await?;
    let id = session.server_with_slug(slug).await?.or(session.server_named(slug).await?);
    site.visible_server(&mut session, id).await
}

pub(crate) async fn trust(State(site): State<Site>, Path(slug): Path<String>) -> Result<Response, Problem> {
    let trust = trust::rate(&server(&site, &slug).await?.evidence);
    let value = match trust.grade {
        Some(grade) if trust.provisional => format!("{grade} {} provisional", trust.score),
        Some(grade) => format!("{grade} {}", trust.score),
        None => "not graded".to_owned(),
    };
    badge("trust", value, trust.grade.map(|grade| grade as usize))
}

pub(crate) async fn quality(State(site): State<Site>, Path(slug): Path<String>) -> Result<Response, Problem> {
    let server = server(&site, &slug).await?;
    let score = server.quality.filter(|_| server.evidence.fresh_listing().is_some());
    let value = score.map_or("not scored".to_owned(), |score| format!("{} {score} by rules", score.tier()));
    badge("quality", value, score.map(|score| score.tier() as usize))
}
