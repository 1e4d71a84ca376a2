//! What one probe of one server found.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::redact::Secrets;

named_enum! {
    /// How a server answered, from best to worst.
    pub enum State {
        Live = "live",
        SignIn = "sign_in",
        Degraded = "degraded",
        Local = "local",
        Unobserved = "unobserved",
        Down = "down",
    }
}

impl State {
    /// Whether the state says something about the server, and so counts towards uptime.
    pub fn is_conclusive(self) -> bool {
        !matches!(self, Self::Unobserved | Self::Local)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Live => "Live",
            Self::SignIn => "Sign-in",
            Self::Degraded => "Degraded",
            Self::Local => "Local",
            Self::Unobserved => "Unobserved",
            Self::Down => "Down",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Live => "It completed an MCP exchange, and every list was read to its end.",
            Self::SignIn => "It is up, and asks for credentials or payment before it lists anything.",
            Self::Degraded => "The handshake worked, but a listing failed, looped or passed a limit.",
            Self::Local => "It has no public endpoint: it is installed as a package.",
            Self::Unobserved => "We could not tell. This never counts against the server.",
            Self::Down => "It did not answer as an MCP server, even when asked again.",
        }
    }
}

named_enum! {
    /// Why a probe did not end in a plain `live`.
    #[non_exhaustive]
    pub enum Reason {
        Timeout = "timeout",
        Dns = "dns",
        Tls = "tls",
        Connection = "connection",
        HttpError = "http_error",
        NotMcp = "not_mcp",
        MalformedJsonRpc = "malformed_json_rpc",
        HandshakeRefused = "handshake_refused",
        InsecureRedirect = "insecure_redirect",
        LoginRedirect = "login_redirect",
        Exited = "exited",
        LimitExceeded = "limit_exceeded",
        ListingFailed = "listing_failed",
        CursorLoop = "cursor_loop",
        PaymentRequired = "payment_required",
        NotProbed = "not_probed",
        RateLimited = "rate_limited",
        Blocked = "blocked",
        UrlTemplate = "url_template",
        AddressRefused = "address_refused",
        Excluded = "excluded",
        Vantage = "vantage",
        NotBuilt = "not_built",
    }
}

impl Reason {
    /// Whether the cause lies with us: our settings or our network.
    pub fn is_ours(self) -> bool {
        matches!(self, Self::NotProbed | Self::AddressRefused | Self::Excluded | Self::Vantage)
    }

    /// Whether a probe that ends this way says nothing about the server's health.
    pub fn is_inconclusive(self) -> bool {
        self.is_ours() || matches!(self, Self::RateLimited | Self::Blocked | Self::UrlTemplate | Self::NotBuilt)
    }

    /// The reason as a clause that can follow a colon.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Timeout => "it did not answer in time",
            Self::Dns => "its host name did not resolve",
            Self::Tls => "the TLS handshake failed",
            Self::Connection => "the connection failed",
            Self::HttpError => "it answered with an HTTP error",
            Self::NotMcp => "what answered is not an MCP server",
            Self::MalformedJsonRpc => "its reply is not valid JSON-RPC",
            Self::HandshakeRefused => "it refused the handshake in every protocol version",
            Self::InsecureRedirect => "it redirects from HTTPS to plain HTTP",
            Self::LoginRedirect => "it redirects to a login page",
            Self::Exited => "the process exited",
            Self::LimitExceeded => "its reply passed a limit",
            Self::ListingFailed => "a listing failed",
            Self::CursorLoop => "a listing repeats its cursor",
            Self::PaymentRequired => "it asks for payment (x402)",
            Self::NotProbed => "it has not been probed",
            Self::RateLimited => "it asked us to slow down",
            Self::Blocked => "a bot wall stands before it",
            Self::UrlTemplate => "its URL has parts that each user fills in",
            Self::AddressRefused => "its address is not a public web address",
            Self::Excluded => "its host is on this instance's exclusion list",
            Self::Vantage => "our own network was the likely cause",
            Self::NotBuilt => "it could not be built in the sandbox",
        }
    }
}

named_enum! {
    #[non_exhaustive]
    pub enum Transport {
        StreamableHttp = "streamable-http",
        Sse = "sse",
        Stdio = "stdio",
    }
}

/// The revision without a handshake.
pub const MODERN_REVISION: &str = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
pub const LEGACY_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// The result of a probe. It holds no time, so an unchanged server gives the same bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Report {
    pub state: State,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What exactly went wrong. It may quote the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The transport that answered.
    pub transport: Option<Transport>,
    /// The revision in which the exchange was held, and so confirmed.
    pub protocol_version: Option<String>,
    /// The revisions that the server says it speaks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advertised_versions: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// Where redirects led, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub redirects: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(state: State) -> Self {
        Self {
            state,
            reason: None,
            detail: None,
            transport: None,
            protocol_version: None,
            advertised_versions: Vec::new(),
            auth: None,
            redirects: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn unobserved(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason: Some(reason), detail: Some(detail.into()), ..Self::new(State::Unobserved) }
    }

    /// Masks `secrets` wherever the report quotes the server.
    pub fn scrub(&mut self, secrets: &Secrets) {
        let mut quoted: Vec<_> = self.detail.iter_mut().chain(&mut self.notes).chain(&mut self.redirects).collect();
        if let Some(Auth { scope, resource_metadata, oauth, .. }) = &mut self.auth {
            quoted.extend(scope.iter_mut().chain(resource_metadata));
            if let Some(OAuth { resource, authorization_servers, issuer, .. }) = oauth {
                quoted.extend(
                    resource
                        .iter_mut()
                        .chain(authorization_servers)
                        .chain(issuer.as_mut().map(|issuer| &mut issuer.issuer)),
                );
            }
        }
        quoted.into_iter().for_each(|text| secrets.scrub(text));
    }
}

/// How a server asks its callers to sign in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Auth {
    /// The scheme of its challenge, such as `Bearer`, or `x402`. A bare 401 has none.
    pub scheme: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Where the challenge says its RFC 9728 document is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_metadata: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuth>,
}

/// What OAuth discovery found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct OAuth {
    pub resource: Option<String>,
    pub authorization_servers: Vec<String>,
    pub scopes_supported: Vec<String>,
    /// The first authorization server's own metadata, when it could be read.
    pub issuer: Option<Issuer>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Issuer {
    pub issuer: String,
    pub pkce: bool,
    pub dynamic_registration: bool,
    pub client_id_metadata_document: bool,
}

/// What a host offers at its well-known paths. `None` means that we could not tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct HostDiscovery {
    pub agent_card: Option<bool>,
    pub x402: Option<bool>,
}
