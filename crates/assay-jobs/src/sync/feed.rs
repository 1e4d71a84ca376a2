//! Reading and parsing records while earlier ones are being stored.

use std::{ops::ControlFlow, time::Duration};

use assay_core::Time;
use assay_probe::{
    net::Net,
    sources::{Trouble, dump, registry::Registry},
};
use tokio::sync::mpsc::Sender;

use super::Parsed;
use crate::RegistrySource;

const DUMP_PAGE: usize = 100;

/// Why the end was not reached, and what to try.
pub(crate) struct Broken {
    pub(crate) message: String,
    pub(super) retry_after: Option<Duration>,
}

impl<T: ToString> From<T> for Broken {
    fn from(cause: T) -> Self {
        Self { message: cause.to_string(), retry_after: None }
    }
}

/// Sends every page.
pub(crate) async fn read(
    net: Net,
    source: RegistrySource,
    token: Option<String>,
    since: Option<Time>,
    pages: Sender<Vec<Parsed>>,
) -> Result<(), Broken> {
    match &source {
        RegistrySource::Api(url) => {
            let registry = Registry::new(&net, url, token.as_deref());
            let mut walk = registry.walk(since);
            for number in 1.. {
                let page = walk.next_page().await.map_err(|trouble| explain(&source, number, &trouble))?;
                let Some(records) = page else { break };
                let parsed = records.into_iter().enumerate().map(|(index, record)| {
                    Parsed::from_registry(Box::<str>::from(record).into(), format!("page {number}, item {}", index + 1))
                });
                pages.send(parsed.collect()).await.map_err(|_| "the sync was stopped")?;
            }
            Ok(())
        }
        RegistrySource::Dump(path) => {
            let path = path.clone();
            let reading = tokio::task::spawn_blocking(move || {
                let mut page = Vec::new();
                let outcome = dump::read(&path, |entry| {
                    page.push(Parsed::from_registry(entry.text, entry.place));
                    let is_stopped = page.len() == DUMP_PAGE && pages.blocking_send(std::mem::take(&mut page)).is_err();
                    if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                let _ = pages.blocking_send(page);
                outcome
            });
            Ok(reading.await??)
        }
    }
}

fn explain(registry: &RegistrySource, page: usize, trouble: &Trouble) -> Broken {
    let label = registry.label();
    let message = match trouble {
        Trouble::Offline => {
            format!("--offline leaves out {label}. Give --registry a dump file, or run without --offline")
        }
        Trouble::Unavailable(cause) => format!(
            "{label} could not be read, because {cause}. Check the network, HTTPS_PROXY and --ca-file, \
             or give --registry a dump file"
        ),
        other => format!("page {page} of {label} failed: {other}"),
    };
    Broken { message, retry_after: if let Trouble::Throttled(wait) = trouble { Some(*wait) } else { None } }
}
