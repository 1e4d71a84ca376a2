//! An event as the body of a webhook.

use assay_core::{drift::Diff, event::Event, text::one_line};
use assay_store::{Error, Result};
use serde_json::{Value, json};

use super::Shape;
use crate::Context;

const MOST_CHANGES: usize = 20;

pub(super) async fn of(context: &Context, event: &Event, shape: Shape) -> Result<Value> {
    let alerts = &context.config.alerts;
    let happening = event.happening.clone().shown_to(alerts.audience);
    let base = alerts.base_url.as_ref().map(|url| url.as_str().trim_end_matches('/'));
    let (title, detail) = (format!("{}: {}", event.server, happening.title()), happening.detail());
    if shape == Shape::Slack {
        return Ok(for_slack(&title, &detail, base.map(|base| format!("{base}{}", event.path()))));
    }
    let mut data = json!(happening);
    if let Some(drifted) = happening.drift() {
        let changes = match context.store.read().await?.document::<Diff>(drifted.diff).await {
            Err(Error::Damaged(_)) => Vec::new(),
            diff => diff?.changes,
        };
        let brief = changes.iter().map(|it| json!({ "path": it.path, "class": it.class, "summary": it.summary }));
        data["changes"] = brief.take(MOST_CHANGES).collect();
    }
    Ok(json!({
        "id": event.key(),
        "type": format!("server.{}", happening.kind()),
        "timestamp": event.at,
        "server": event.server,
        "url": format!("{}{}", base.unwrap_or_default(), event.path()),
        "summary": format!("{title}. {detail}"),
        "data": data,
    }))
}

/// A server's words go only into plain text, where they can neither mention a channel nor make a link.
fn for_slack(title: &str, detail: &str, link: Option<String>) -> Value {
    let escaped = |text: &str| one_line(text, 500).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let plain = |text: &str| json!({ "type": "section", "text": { "type": "plain_text", "text": escaped(text), "emoji": false } });
    let link = link.map(|link| json!({ "type": "section", "text": { "type": "mrkdwn", "text": format!("<{}|See it in Assay>", escaped(&link)) } }));
    let blocks: Vec<_> = [plain(title), plain(detail)].into_iter().chain(link).collect();
    json!({ "text": escaped(title), "blocks": blocks, "unfurl_links": false })
}
