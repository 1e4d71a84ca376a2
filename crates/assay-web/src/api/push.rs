//! GitHub's push webhook. It only makes a repository due: what is fetched comes from the server's record.

use assay_core::{json, record::RepositoryRef};
use axum::{
    Json,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use ring::hmac;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{error::Problem, site::Site};

pub(super) fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new().routes(routes!(github_push))
}

#[derive(Serialize, ToSchema)]
struct Pushed {
    /// How many builds are now due.
    builds: u64,
}

/// Takes GitHub's signed notice of a push, and has that repository fetched at once.
#[utoipa::path(post, path = "/api/v1/webhooks/github", request_body(content = Object),
    params(("X-Hub-Signature-256" = String, Header, description = "`sha256=` and the body's HMAC under `--github-webhook-secret`")),
    responses(
        (status = OK, description = "It was taken", body = Pushed),
        (status = BAD_REQUEST, description = "A push without a repository", body = Problem, content_type = "application/problem+json"),
        (status = UNAUTHORIZED, description = "A missing or wrong signature", body = Problem, content_type = "application/problem+json"),
        (status = NOT_FOUND, description = "No secret is set", body = Problem, content_type = "application/problem+json"),
    ),
)]
async fn github_push(State(site): State<Site>, headers: HeaderMap, body: Bytes) -> Result<Json<Pushed>, Problem> {
    let secret = site.config.github_webhook_secret.as_deref();
    let secret = secret
        .ok_or_else(|| Problem::not_found("This instance takes no pushes; --github-webhook-secret turns that on."))?;
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !is_signed(secret, &body, header("x-hub-signature-256")) {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "X-Hub-Signature-256 is not this body's signature."));
    }
    if header("x-github-event") != "push" {
        return Ok(Json(Pushed { builds: 0 }));
    }
    // A form is what GitHub sends unless it is told otherwise.
    let in_form = url::form_urlencoded::parse(&body).next().filter(|(name, _)| name == "payload").map(|(_, text)| text);
    let payload: Value = json::parse(&in_form.unwrap_or_else(|| String::from_utf8_lossy(&body))).unwrap_or_default();
    let repository = payload["repository"]["html_url"].as_str().and_then(|url| RepositoryRef::parse(url, None));
    let repository = repository.ok_or_else(|| Problem::bad_request("The push has no repository.html_url."))?;
    let mut session = site.store.write().await?;
    let builds = session.note_push(&repository).await?;
    session.commit().await?;
    Ok(Json(Pushed { builds }))
}

fn is_signed(secret: &str, body: &[u8], signature: &str) -> bool {
    let tag = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    tag.is_some_and(|tag| hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body, &tag).is_ok())
}

#[cfg(test)]
mod tests {
    use super::is_signed;

    #[test]
    fn githubs_published_example_verifies_and_nothing_near_it() {
        let (secret, signature) =
            ("It's a Secret to Everybody", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17");
        assert!(is_signed(secret, b"Hello, World!", signature));
        assert!(
            !is_signed(secret, b"Hello, World?", signature) && !is_signed(secret, b"Hello, World!", &signature[..39])
        );
    }
}
