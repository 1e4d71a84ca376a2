//! Posting to a webhook, signed as the Standard Webhooks specification says.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName};
use ring::hmac;
use url::Url;

use crate::{
    net::{Chooser, Net, Request, Visit},
    sources::Trouble,
};

const SHORTEST_SECRET: usize = 16;

#[derive(Clone)]
pub struct Signer(hmac::Key);

impl Signer {
    /// `secret` is `whsec_` and the key in Base64, or else the key itself.
    pub fn new(secret: &str) -> Result<Self, &'static str> {
        let key = match secret.trim().strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).map_err(|_| "what follows whsec_ is not Base64")?,
            None => secret.trim().as_bytes().to_vec(),
        };
        if key.len() < SHORTEST_SECRET {
            return Err("it is shorter than 16 bytes");
        }
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &key)))
    }

    fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&self.0, format!("{id}.{timestamp}.{body}").as_bytes())))
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Undelivered {
    /// It never holds the address, which is often the key.
    pub cause: String,
    pub retry_after: Option<Duration>,
}

/// `id` is the same on every attempt, so that a receiver can drop a repeat. A redirect is a failure.
pub async fn post(net: &Net, url: &Url, signer: Option<&Signer>, id: &str, body: String) -> Result<(), Undelivered> {
    let timestamp = chrono::Utc::now().timestamp();
    let signature = signer.map(|signer| signer.sign(id, timestamp, &body));
    let request = Request::post_json(url.clone(), "*/*", body)
        .header(HeaderName::from_static("webhook-id"), id)
        .header(HeaderName::from_static("webhook-timestamp"), timestamp)
        .header_if(HeaderName::from_static("webhook-signature"), signature);
    let reply = Visit::new(net, url, Chooser::User, HeaderMap::new()).send_once(&request).await;
    let reply = reply
        .map_err(|fault| Undelivered { retry_after: fault.retry_after, cause: Trouble::from(fault).to_string() })?;
    let (status, retry_after) = (reply.status(), reply.retry_after());
    reply.finish().await;
    if status.is_success() {
        Ok(())
    } else {
        Err(Undelivered { cause: format!("it answered HTTP {status}"), retry_after })
    }
}
