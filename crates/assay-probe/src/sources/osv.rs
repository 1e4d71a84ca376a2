//! Advisories from OSV: its API, and its dump.

use std::io::Write;

use assay_core::{
    advisory::{Advisory, ByPackage, osv_name},
    record::Ecosystem,
};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{
    Trouble,
    service::{JSON, Service},
};
use crate::net::{Net, Request};

pub const API: &str = "https://api.osv.dev";
pub const DUMP: &str = "https://osv-vulnerabilities.storage.googleapis.com";
/// The most packages in one batch.
pub const BATCH_LIMIT: usize = 1000;

const LARGEST_DUMP: usize = 2 << 30;
const MOST_PAGES: usize = 20;

pub struct Osv {
    service: Service,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    vulns: Vec<Value>,
    next_page_token: Option<String>,
}

impl Osv {
    /// `base` is the API's address, or for [`Self::download_dump`] the dump's.
    pub fn new(net: &Net, base: &Url) -> Self {
        Self { service: Service::new(net, base, None) }
    }

    pub fn label(&self) -> String {
        self.service.url([]).host_str().unwrap_or_default().to_owned()
    }

    /// Every advisory on these packages. No version is sent: they are matched here, as the dump's are.
    pub async fn advisories(&self, packages: &[(Ecosystem, String)]) -> Result<ByPackage, Trouble> {
        let query = |(ecosystem, name): &(Ecosystem, String)| json!({ "package": { "ecosystem": osv_name(*ecosystem), "name": name } });
        let mut found = ByPackage::new();
        for batch in packages.chunks(BATCH_LIMIT) {
            // A batch gives only ids, so it serves to find the few packages that have any.
            let Batch { results } =
                self.post("querybatch", json!({ "queries": batch.iter().map(query).collect::<Vec<_>>() })).await?;
            if results.len() != batch.len() {
                return Err(Trouble::Failed(format!("it answered {} of {} queries", results.len(), batch.len())));
            }
            let affected =
                batch.iter().zip(results).filter(|(_, page)| !page.vulns.is_empty() || page.next_page_token.is_some());
            for (package, _) in affected {
                let advisories =
                    self.records(query(package)).await?.iter().flat_map(Advisory::read).collect::<Vec<_>>();
                let own = advisories
                    .into_iter()
                    .filter(|(name, advisory)| (advisory.ecosystem, name) == (package.0, &package.1));
                found.insert(package.clone(), own.map(|(_, advisory)| advisory).collect());
            }
        }
        Ok(found)
    }

    async fn records(&self, mut query: Value) -> Result<Vec<Value>, Trouble> {
        let mut records = Vec::new();
        for _ in 0..MOST_PAGES {
            let Page { vulns, next_page_token } = self.post("query", query.clone()).await?;
            records.extend(vulns);
            match next_page_token.filter(|token| !token.is_empty()) {
                Some(token) => query["page_token"] = token.into(),
                None => return Ok(records),
            }
        }
        Err(Trouble::Failed(format!("it has more than {MOST_PAGES} pages of advisories on one package")))
    }

    async fn post<T: serde::de::DeserializeOwned>(&self, route: &str, body: Value) -> Result<T, Trouble> {
        let url = self.service.url(["v1", route]);
        self.service.send(&url, Request::post_json(url.clone(), JSON, body.to_string())).await?.json()
    }

    /// The zip file of one registry's records.
    pub async fn download_dump(&self, ecosystem: Ecosystem, sink: &mut (impl Write + Send)) -> Result<(), Trouble> {
        self.service.download(self.service.url([osv_name(ecosystem), "all.zip"]), LARGEST_DUMP, sink).await
    }
}
