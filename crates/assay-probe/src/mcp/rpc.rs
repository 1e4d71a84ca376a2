//! The JSON-RPC messages that Assay sends and reads.

use assay_core::{
    json,
    probe::{MODERN_REVISION, Reason},
    surface::List,
    text,
    transcript::MessageKind,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Client, Recorder};
use crate::{Limits, fault::Fault, limits};

const METHOD_NOT_FOUND: i64 = -32601;

/// Every request that Assay can make. None of them runs anything on the server.
#[derive(Debug, Clone, Copy)]
pub(super) enum Call<'a> {
    Discover,
    Initialize { version: &'a str },
    List { list: List, cursor: Option<&'a Value> },
}

/// A message that is ready to send. Only this module can make one.
pub(super) struct Message {
    method: Option<&'static str>,
    id: Option<u64>,
    text: String,
}

impl Message {
    pub(super) fn request(call: Call, id: u64, is_modern: bool, client: &Client) -> Self {
        let (method, mut params) = match call {
            Call::Discover => ("server/discover", json!({})),
            Call::Initialize { version } => (
                "initialize",
                json!({ "protocolVersion": version, "capabilities": client.capabilities(), "clientInfo": client.info() }),
            ),
            Call::List { list, cursor: Some(cursor) } => (list.method(), json!({ "cursor": cursor })),
            Call::List { list, cursor: None } => (list.method(), json!({})),
        };
        if is_modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": MODERN_REVISION,
                "io.modelcontextprotocol/clientCapabilities": client.capabilities(),
                "io.modelcontextprotocol/clientInfo": client.info(),
            });
        }
        let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        Self { method: Some(method), id: Some(id), text }
    }

    pub(super) fn initialized() -> Self {
        let method = "notifications/initialized";
        Self { method: Some(method), id: None, text: json!({ "jsonrpc": "2.0", "method": method }).to_string() }
    }

    /// We answer a server's ping, and decline whatever else it asks.
    fn response_to(method: &str, id: &Value) -> Self {
        let response = match method {
            "ping" => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
            _ => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": METHOD_NOT_FOUND, "message": "Method not found" } })
            }
        };
        Self { method: None, id: None, text: response.to_string() }
    }

    pub(super) fn method(&self) -> Option<&'static str> {
        self.method
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn is_handshake(&self) -> bool {
        matches!(self.method, Some("server/discover" | "initialize"))
    }
}

/// A server's response: the raw result, or its error.
pub(super) type Answer = Result<Box<RawValue>, RpcError>;

#[derive(Debug, Clone)]
pub(super) struct RpcError {
    code: Option<i64>,
    pub(super) message: String,
    pub(super) data: Value,
}

impl RpcError {
    fn read(error: Value) -> Self {
        let message = error["message"].as_str().or(error.as_str()).unwrap_or_default();
        Self { code: error["code"].as_i64(), message: text::one_line(message, 200), data: error["data"].clone() }
    }

    pub(super) fn is_unknown_method(&self) -> bool {
        let message = self.message.to_ascii_lowercase();
        let phrases = ["method not found", "unknown method", "not supported", "unsupported method", "not implemented"];
        self.code == Some(METHOD_NOT_FOUND)
            || (!message.contains("version") && phrases.iter().any(|phrase| message.contains(phrase)))
    }
}

impl std::fmt::Display for RpcError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.code {
            Some(code) => write!(f, "error {code} “{}”", self.message),
            None => write!(f, "error “{}”", self.message),
        }
    }
}

/// What one message from the server means for the request that we are waiting on.
pub(super) enum Incoming {
    Answer(Answer),
    /// The server asked something, and this is our response.
    Asked(Message),
    /// A notification, or the response to another request.
    Other,
    /// JSON, but not JSON-RPC.
    Foreign,
    NotJson,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    id: Value,
    method: Option<String>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Envelope<'_> {
    fn note(&self, awaited: &Message, recorder: &mut Recorder) {
        match (&self.method, self.result, self.error) {
            (Some(method), ..) => {
                let kind = if self.id.is_null() { MessageKind::Notification } else { MessageKind::Request };
                let params = self.params.map_or("null", RawValue::get);
                recorder.note(kind, &format!(r#"{{"method":{},"params":{params}}}"#, Value::from(method.as_str())));
            }
            (_, _, Some(error)) => recorder.note(MessageKind::Error, error.get()),
            (_, Some(result), _) if awaited.is_handshake() => recorder.note(MessageKind::Handshake, result.get()),
            (_, Some(result), _) => recorder.note(MessageKind::Page, &format!("{} bytes", result.get().len())),
            _ => {}
        }
    }
}

/// What ties an error without our id to our request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Carried {
    /// It came in the reply to that very request.
    InReply,
    /// Nothing: late answers and complaints about notifications come the same way.
    OnSharedStream,
}

/// Reads one message.
pub(super) fn read(
    bytes: &[u8],
    awaited: &Message,
    carried: Carried,
    limits: &Limits,
    recorder: &mut Recorder,
) -> Result<Incoming, Fault> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    if !matches!(bytes.first(), Some(b'{' | b'[')) {
        return Ok(Incoming::NotJson);
    }
    if json::nests_deeper_than(bytes, limits.json_depth) {
        return Err(limits::exceeded("the nesting of its JSON", limits.json_depth, "max-json-depth"));
    }
    if bytes.len() > limits.json_values() {
        check_values(count_values(bytes), limits)?;
    }
    let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    let envelopes = match bytes[0] {
        b'[' => serde_json::from_str::<Vec<Envelope>>(&text),
        _ => serde_json::from_str(&text).map(|envelope| vec![envelope]),
    };
    let envelopes = match envelopes {
        Ok(envelopes) => envelopes,
        Err(error) if error.is_data() => return Ok(Incoming::Foreign),
        Err(_) => return Ok(Incoming::NotJson),
    };

    let mut incoming = Incoming::Foreign;
    for envelope in envelopes {
        envelope.note(awaited, recorder);
        let Envelope { jsonrpc, id, method, result, error, .. } = envelope;
        let is_awaited =
            awaited.id.is_some_and(|ours| id == ours || id.as_str().is_some_and(|id| id == ours.to_string()));
        let must_be_ours = carried == Carried::InReply || (id.is_null() && awaited.is_handshake());
        match (method, result, error) {
            (None, _, Some(error)) if is_awaited || (must_be_ours && jsonrpc.is_some()) => {
                return Ok(Incoming::Answer(Err(RpcError::read(json::parse(error.get()).unwrap_or_default()))));
            }
            (None, Some(result), _) if is_awaited => return Ok(Incoming::Answer(Ok(result.to_owned()))),
            _ if jsonrpc.is_none() => {}
            (Some(method), ..) if !id.is_null() => incoming = Incoming::Asked(Message::response_to(&method, &id)),
            _ => incoming = Incoming::Other,
        }
    }
    Ok(incoming)
}

/// An upper bound on the number of values in `json`.
pub(super) fn count_values(json: &[u8]) -> usize {
    memchr::memchr3_iter(b',', b'[', b'{', json).count()
}

pub(super) fn check_values(count: usize, limits: &Limits) -> Result<(), Fault> {
    if count > limits.json_values() {
        return Err(limits::exceeded("the number of JSON values", limits.json_values(), "max-listing-bytes"));
    }
    Ok(())
}

pub(super) fn malformed(detail: impl AsRef<str>) -> Fault {
    Fault::new(Reason::MalformedJsonRpc, detail)
}
