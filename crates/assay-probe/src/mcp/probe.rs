//! A whole probe: choosing the transport, asking again, and naming the state.

use std::{ffi::OsString, io, time::Duration};

use assay_core::{
    ledger::Shortcut,
    probe::{LEGACY_REVISIONS, Reason, Report, State, Transport},
    record::Endpoint,
    surface::Listing,
    transcript::Message,
};
use http::HeaderMap;
use url::Url;

use super::{
    Client, Program, Recorder,
    channel::{Carrier, Channel},
    handshake::{self, Opening},
    listing, oauth,
    sse::Sse,
    stdio::{Starter, Stdio},
    streamable::Streamable,
};
use crate::{
    Limits,
    fault::Fault,
    net::{BRIEF_PAUSE, Budget, Chooser, Net, Visit},
};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Target {
    pub url: Url,
    pub chooser: Chooser,
    /// The transport that a record declares. The other is tried too.
    pub declared: Option<Transport>,
    /// Sent to the URL's own origin only.
    pub credentials: HeaderMap,
    pub shortcut: Option<Shortcut>,
    pub client: Client,
    /// Whether it had tools before. A failure to list them is then no empty list, even if it does not advertise any.
    pub expects_tools: bool,
}

impl Target {
    pub fn new(url: Url, chooser: Chooser) -> Self {
        Self {
            url,
            chooser,
            declared: None,
            credentials: HeaderMap::new(),
            shortcut: None,
            client: Client::default(),
            expects_tools: false,
        }
    }

    /// The target for a record's endpoint, or the report on why it cannot be probed.
    pub fn of_endpoint(endpoint: &Endpoint, chooser: Chooser) -> Result<Self, Box<Report>> {
        let (reason, detail) = match Url::parse(&endpoint.url) {
            _ if endpoint.is_template() => (Reason::UrlTemplate, "a {placeholder} has no default".to_owned()),
            Err(error) => (Reason::AddressRefused, format!("its URL is not valid: {error}")),
            Ok(url) => return Ok(Self { declared: Some(endpoint.declared), ..Self::new(url, chooser) }),
        };
        Err(Box::new(Report::unobserved(reason, detail)))
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub report: Report,
    /// Present once the handshake worked; complete only if the state is `live`.
    pub listing: Option<Listing>,
    /// Whether any HTTP reply arrived.
    pub heard: bool,
    /// How long the server asked to be left alone.
    pub retry_after: Option<Duration>,
    pub messages: Vec<Message>,
}

impl From<Report> for Outcome {
    /// The outcome of a probe that was never sent.
    fn from(report: Report) -> Self {
        Self { report, listing: None, heard: false, retry_after: None, messages: Vec::new() }
    }
}

/// One conversation over one transport.
struct Attempt {
    report: Report,
    listing: Option<Listing>,
    fault: Option<Fault>,
}

impl Attempt {
    fn failed(fault: Fault) -> Self {
        Self { report: Report::new(State::Down), listing: None, fault: Some(fault) }
    }

    fn state(&self) -> State {
        match &self.fault {
            None => State::Live,
            Some(fault) if fault.auth.is_some() => State::SignIn,
            Some(fault) if fault.is_inconclusive() => State::Unobserved,
            Some(_) if self.listing.is_some() => State::Degraded,
            Some(_) => State::Down,
        }
    }

    fn deserves_retry(&self) -> bool {
        let Some(fault) = self.fault.as_ref().filter(|fault| fault.retry_after.is_none_or(|wait| wait <= BRIEF_PAUSE))
        else {
            return false;
        };
        match self.state() {
            State::Down => !fault.is(Reason::LimitExceeded),
            // A lost session or a dropped connection is worth a second try; a loop is not.
            State::Degraded => {
                fault.is(Reason::Connection) || fault.is(Reason::HttpError) || fault.is(Reason::ListingFailed)
            }
            _ => false,
        }
    }

    /// The more telling of two attempts; the earlier when they fared alike.
    fn or(self, later: Self) -> Self {
        if later.state() < self.state() { later } else { self }
    }

    fn conclude(self, heard: bool, recorder: Recorder) -> Outcome {
        let state = self.state();
        let Self { mut report, listing, fault } = self;
        report.state = state;
        let retry_after = fault.as_ref().and_then(|fault| fault.retry_after);
        if let Some(fault) = fault {
            if fault.auth.as_ref().is_some_and(|auth| auth.scheme.is_none()) {
                report.notes.push("It asks for credentials without a WWW-Authenticate challenge.".to_owned());
            }
            report.auth = fault.auth.map(|auth| *auth);
            report.reason = fault.reason;
            report.detail = Some(fault.detail);
        }
        Outcome { report, listing, heard, retry_after, messages: recorder.finish() }
    }
}

async fn converse(
    mut channel: Channel<'_>,
    transport: Transport,
    opening: Opening<'_>,
    expects_tools: bool,
) -> Attempt {
    let mut attempt = match handshake::greet(&mut channel, opening).await {
        Err(fault) => Attempt::failed(fault),
        Ok(mut greeting) => {
            let mut report = Report::new(State::Live);
            report.transport = Some(transport);
            report.protocol_version.clone_from(&channel.version);
            report.advertised_versions = greeting.advertised_versions;
            let fault = listing::read_all(&mut channel, &mut greeting.listing, expects_tools).await.err();
            Attempt { report, listing: Some(greeting.listing), fault }
        }
    };
    attempt.report.notes = channel.close().await;
    attempt
}

/// `is_patient` gives an HTTP+SSE stream all the time that is left to open. A Streamable HTTP server
/// may hold a GET open for ever without a word, so a first try is not patient.
async fn attempt(
    visit: &mut Visit,
    Target { url, client, expects_tools, .. }: &Target,
    transport: Transport,
    opening: Opening<'_>,
    is_patient: bool,
) -> Attempt {
    let limits = visit.limits();
    if transport != Transport::Sse {
        let channel = Channel::new(Carrier::Streamable(Streamable::new(visit, url.clone())), client, limits);
        return converse(channel, transport, opening, *expects_tools).await;
    }
    let held = if is_patient { Duration::ZERO } else { visit.budget.hold_back() };
    let fault = match Sse::open(visit, url).await {
        Ok(sse) => {
            sse.visit.budget.restore(held);
            let channel = Channel::new(Carrier::Sse(Box::new(sse)), client, limits);
            return converse(channel, transport, Opening::NEWEST_LEGACY, *expects_tools).await;
        }
        Err(fault) => fault,
    };
    visit.budget.restore(held);
    Attempt::failed(fault)
}

pub async fn probe_url(net: &Net, target: &Target) -> Outcome {
    let Target { url, shortcut, .. } = target;
    let mut visit = Visit::new(net, url, target.chooser, target.credentials.clone());
    let known = shortcut.as_ref().and_then(|shortcut| shortcut.transport);
    let (first, second) = match known.or(target.declared) {
        Some(Transport::Sse) => (Transport::Sse, Transport::StreamableHttp),
        _ => (Transport::StreamableHttp, Transport::Sse),
    };
    let opening = match shortcut.as_ref().map(|shortcut| shortcut.protocol_version.as_deref()) {
        Some(Some(version)) if LEGACY_REVISIONS.contains(&version) => Opening::Legacy { version },
        Some(None) => Opening::NEWEST_LEGACY,
        _ => Opening::Modern,
    };

    let mut best = attempt(&mut visit, target, first, opening, false).await;
    if best.state() == State::Down
        && best.fault.as_ref().is_some_and(Fault::leaves_alternatives)
        && !visit.budget.is_spent()
    {
        best = best.or(attempt(&mut visit, target, second, Opening::Modern, false).await);
    }
    if best.deserves_retry() && !visit.budget.is_spent() {
        let transport = best.report.transport.unwrap_or(first);
        let opening = if best.listing.is_some() { opening } else { Opening::NEWEST_LEGACY };
        best = best.or(attempt(&mut visit, target, transport, opening, true).await);
    }

    let mut outcome = best.conclude(visit.heard, std::mem::take(&mut visit.recorder));
    let report = &mut outcome.report;
    report.redirects = std::mem::take(&mut visit.redirects);
    if let (Some(declared), Some(spoken)) = (target.declared, report.transport)
        && declared != spoken
    {
        report.notes.push(format!("Its record declares {declared}, but it speaks {spoken}."));
    }
    if let Some(auth) = report.auth.as_mut().filter(|_| report.reason.is_none()) {
        let earlier = shortcut.as_ref().and_then(|shortcut| shortcut.auth.as_ref());
        auth.oauth = match earlier.filter(|earlier| earlier.resource_metadata == auth.resource_metadata) {
            Some(earlier) => earlier.oauth.clone(),
            None => oauth::discover(&mut visit, url, auth.resource_metadata.as_deref()).await,
        };
    }
    outcome
}

/// Starts `command` with the user's own rights, lists it, and stops it. It fails only when the
/// command cannot be started.
pub async fn probe_command(command: &[OsString], timeout: Duration, limits: Limits) -> io::Result<Outcome> {
    probe_program(&Program { words: command.to_vec(), ..Program::default() }, timeout, limits).await
}

/// [`probe_command`], in a given folder and environment.
pub async fn probe_program(program: &Program, timeout: Duration, limits: Limits) -> io::Result<Outcome> {
    probe_pipes(&|| program.spawn(), timeout, limits, program.expects_tools).await
}

/// Lists the stdio server that `starter` starts, and stops it.
pub async fn probe_pipes(
    starter: Starter<'_>,
    timeout: Duration,
    limits: Limits,
    expects_tools: bool,
) -> io::Result<Outcome> {
    let (mut budget, mut recorder, client) = (Budget::new(timeout), Recorder::default(), Client::default());
    let carrier = Carrier::Stdio(Box::new(Stdio::start(starter, &mut budget, &mut recorder, limits)?));
    let attempt =
        converse(Channel::new(carrier, &client, limits), Transport::Stdio, Opening::Modern, expects_tools).await;
    Ok(attempt.conclude(false, recorder))
}
