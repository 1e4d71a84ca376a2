//! The pages: rendered on the server, and complete without JavaScript.

mod assets;
mod boards;
mod changes;
mod definition;
mod format;
mod home;
mod list;
mod quality;
mod reference;
mod rules;
mod server;

use askama::Template;
use axum::{
    Router,
    response::{Html, IntoResponse, Response},
    routing::get,
};

use crate::{error::Problem, site::Site};

pub(crate) fn routes() -> Router<Site> {
    Router::new()
        .route("/", get(home::home))
        .route("/status", get(home::status))
        .route("/servers", get(list::list))
        .route("/servers/{slug}", get(server::server))
        .route("/servers/{slug}/diff", get(changes::diff))
        .route("/changes", get(changes::list))
        .route("/quality", get(quality::quality))
        .route("/methodology", get(reference::methodology))
        .route("/rules", get(rules::catalog))
        .route("/rules/{id}", get(rules::rule))
        .route("/typosquats", get(rules::typosquats))
        .route("/bot", get(reference::bot))
        .route("/api", get(reference::api))
        .route("/assets/{name}", get(assets::asset))
        .merge(boards::routes())
}

/// What the layout around every page needs.
struct Frame {
    title: String,
    /// The address of the current entry in the navigation.
    section: &'static str,
    banner: Option<String>,
    feed: Option<String>,
}

impl Frame {
    fn new(site: &Site, title: impl Into<String>, section: &'static str) -> Self {
        Self { title: title.into(), section, banner: site.config.banner.clone(), feed: None }
    }

    fn with_feed(self, path: String) -> Self {
        Self { feed: Some(path), ..self }
    }

    fn is_in(&self, section: &str) -> bool {
        self.section == section
    }
}

fn render(page: &impl Template) -> Result<Response, Problem> {
    Ok(Html(page.render()?).into_response())
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: Frame,
    problem: &'a Problem,
}

pub(crate) fn problem(site: &Site, problem: &Problem) -> Response {
    (problem.status(), render(&ProblemPage { frame: Frame::new(site, problem.title, ""), problem })).into_response()
}
