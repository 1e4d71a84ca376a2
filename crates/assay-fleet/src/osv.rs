//! OSV's query API and its dump.

use std::sync::{Arc, RwLock};

use serde_json::{Value, json};

use crate::{
    archives,
    http::{Reply, Request},
};

/// Each Assay option, and the path that stands in for it.
pub const SERVICES: [(&str, &str); 2] = [("--osv-url", "/osv"), ("--osv-dump", "/osv-dump")];

/// A record that covers `name` from its first version until `fixed`.
pub fn advisory(id: &str, ecosystem: &str, name: &str, fixed: Option<&str>) -> Value {
    let events: Vec<_> =
        [json!({ "introduced": "0" })].into_iter().chain(fixed.map(|it| json!({ "fixed": it }))).collect();
    json!({
        "id": id, "modified": "2026-12-01T00:00:00Z", "summary": "Commands can be injected",
        "database_specific": { "severity": "HIGH" },
        "affected": [{ "package": { "ecosystem": ecosystem, "name": name }, "ranges": [{ "type": "ECOSYSTEM", "events": events }] }],
    })
}

/// Clones share their records.
#[derive(Clone, Default)]
pub struct Osv(Arc<RwLock<Vec<Value>>>);

impl Osv {
    pub fn add(&self, record: Value) {
        self.0.write().unwrap().push(record);
    }

    fn matching(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let affects =
            |record: &&Value| record["affected"].as_array().into_iter().flatten().any(|it| is_wanted(&it["package"]));
        self.0.read().unwrap().iter().filter(affects).cloned().collect()
    }

    /// One record to a page, so that paging is always needed.
    pub fn answer(&self, request: &Request) -> Option<Reply> {
        let of = |query: &Value| self.matching(|package| *package == query["package"]);
        Some(match request.segments().iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["osv", "v1", "querybatch"] => {
                let queries = request.json["queries"].as_array().filter(|queries| queries.len() <= 1000)?;
                let results = queries.iter().map(|query| {
                    let ids: Vec<_> =
                        of(query).iter().map(|it| json!({ "id": it["id"], "modified": it["modified"] })).collect();
                    if ids.is_empty() { json!({}) } else { json!({ "vulns": ids }) }
                });
                Reply::json(json!({ "results": results.collect::<Vec<_>>() }))
            }
            ["osv", "v1", "query"] => {
                let (records, page) = (of(&request.json), request.json["page_token"].as_str().map_or(0, str::len));
                let next = (page + 1 < records.len()).then(|| "p".repeat(page + 1));
                Reply::json(json!({ "vulns": [records.get(page)?], "next_page_token": next }))
            }
            ["osv-dump", ecosystem, "all.zip"] => {
                let records = self.matching(|package| package["ecosystem"] == *ecosystem);
                let files: Vec<_> =
                    records.iter().map(|it| (format!("{}.json", it["id"].as_str().unwrap()), it.to_string())).collect();
                let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
                Reply::content("application/zip", archives::zip(&files))
            }
            _ => return None,
        })
    }
}
