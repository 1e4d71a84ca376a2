//! A line for a POSIX shell that lists an endpoint with `curl`, as Assay did.

use serde_json::{Value, json};
use url::Url;

use crate::{
    probe::{LEGACY_REVISIONS, MODERN_REVISION, Transport},
    surface::List,
};

/// Only a quote ends single quotes. A URL has no control character, and neither does JSON.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn request(id: usize, method: &str, params: &Value) -> String {
    quoted(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string())
}

/// It prints the first page of each of `lists`. With a session it needs curl 7.84.
pub fn with_curl(url: &Url, transport: Transport, revision: Option<&str>, lists: &[List]) -> String {
    const POST: &str =
        "curl -sSgL -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream'";
    let (address, client) =
        (quoted(url.as_str()), json!({ "name": "mcp-assay", "version": env!("CARGO_PKG_VERSION") }));
    let lists = (2..).zip(lists.iter().map(|list| list.method()));
    if revision == Some(MODERN_REVISION) {
        let meta = json!({ "_meta": {
            "io.modelcontextprotocol/protocolVersion": MODERN_REVISION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client,
        } });
        let calls = lists.map(|(id, method)| {
            format!(
                "{POST} -H 'MCP-Protocol-Version: {MODERN_REVISION}' -H 'Mcp-Method: {method}' -d {} {address}",
                request(id, method, &meta)
            )
        });
        return calls.collect::<Vec<_>>().join("; ");
    }
    // The revision is the server's own word, so only a known one is repeated.
    let revision = LEGACY_REVISIONS.into_iter().find(|known| Some(*known) == revision).unwrap_or(LEGACY_REVISIONS[0]);
    let initialize =
        request(1, "initialize", &json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": client }));
    let initialized = quoted(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    let later: Vec<_> =
        [initialized].into_iter().chain(lists.map(|(id, method)| request(id, method, &json!({})))).collect();
    let later = later.join(" ");
    if transport == Transport::Sse {
        // The stream's first event names where to post, and the replies come down the stream.
        let origin = quoted(&url.origin().ascii_serialization());
        return format!(
            "o={origin}; curl -sgLN -m 5 -H 'Accept: text/event-stream' {address} | {{ while read -r k p && [ \"$k\" != data: ]; do :; done; \
             p=$(printf %s \"${{p#\"$o\"}}\" | tr -d '\\r'); for m in {initialize} {later}; do {POST} -o /dev/null -d \"$m\" \"$o/${{p#/}}\"; done; cat; }}"
        );
    }
    format!(
        "u={address}; s=$({POST} -o /dev/null -w '%header{{mcp-session-id}}' -d {initialize} \"$u\"); \
         for m in {later}; do {POST} -H 'MCP-Protocol-Version: {revision}' -H \"Mcp-Session-Id: $s\" -d \"$m\" \"$u\"; done"
    )
}
