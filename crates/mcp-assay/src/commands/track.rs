//! Choosing which servers are followed: `add`, `remove`, `watch` and `unwatch`.

use std::{io::Read, path::Path};

use anyhow::Context as _;
use assay_core::ratings;
use assay_jobs::add::{self, Addition};
use assay_store::{Id, Session};
use chrono::Utc;
use serde_json::json;

use crate::{Exit, cli::AddArguments, settings::Settings, terminal};

pub(crate) async fn add(settings: &Settings, arguments: AddArguments) -> anyhow::Result<Exit> {
    let path = Path::new(&arguments.target);
    let mut addition = match path.is_file() {
        true => read_manifest(path).with_context(|| format!("cannot use {} as a server.json", path.display()))?,
        false => Addition::of_target(&arguments.target)?,
    };
    if let Some(name) = &arguments.name {
        addition = addition.named(name);
    }
    if let Some(description) = &arguments.description {
        addition = addition.described(description);
    }
    let context = settings.jobs().await?;
    let id = add::add(&context, &addition, !arguments.publish).await?;
    assay_jobs::sweep::sweep_server(&context, id).await?;
    let server = context.store.read().await?.server(id, Utc::now()).await?.context("the server was not stored")?;
    context.store.close().await;

    let (name, page, assessment) =
        (addition.name(), format!("/servers/{}", server.slug), ratings::assess(&server.evidence));
    let result = json!({
        "name": name, "url": page, "private": server.is_private,
        "state": assessment.state, "reason": assessment.reason, "verdict": assessment.verdict.verdict,
    });
    terminal::print(settings.format, &result, || {
        let privacy = if server.is_private { "private" } else { "published" };
        let why = assessment.reason.map(|reason| format!(" ({})", reason.meaning())).unwrap_or_default();
        format!(
            "Tracking {name}, {privacy}. Its state is {}{why}.\nIts page is at {page} on your instance.",
            assessment.state
        )
    })?;
    Ok(Exit::Passed)
}

fn read_manifest(path: &Path) -> anyhow::Result<Addition> {
    let mut text = String::new();
    assay_probe::open_text(path)?.read_to_string(&mut text)?;
    Ok(Addition::of_manifest(&text)?)
}

pub(crate) async fn remove(settings: &Settings, name: &str) -> anyhow::Result<Exit> {
    let context = settings.jobs().await?;
    add::remove(&context, name).await?;
    context.store.close().await;
    terminal::print(settings.format, &json!({ "removed": name }), || {
        "It is no longer tracked. Its history is kept.".to_owned()
    })?;
    Ok(Exit::Passed)
}

pub(super) async fn server_named(session: &mut Session, name: &str) -> anyhow::Result<Id> {
    let id = session.server_named(name).await?;
    id.with_context(|| format!("no server is called {name}; give its whole registry name, or `assay sync` first"))
}

pub(crate) async fn watch(settings: &Settings, name: &str, is_watched: bool) -> anyhow::Result<Exit> {
    let store = settings.jobs().await?.store;
    let mut session = store.write().await?;
    let id = server_named(&mut session, name).await?;
    session.set_watched(id, is_watched).await?;
    session.commit().await?;
    store.close().await;
    terminal::print(settings.format, &json!({ "name": name, "watched": is_watched }), || {
        format!("{name} is {} watched.", if is_watched { "now" } else { "no longer" })
    })?;
    Ok(Exit::Passed)
}
