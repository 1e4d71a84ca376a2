//! The profile of a run, while it is being written.

use std::{
    collections::{BTreeMap, HashSet},
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard},
};

use assay_core::{
    behaviour::{Behaviour, Carried, Contact, Naming, Outcome, Phase},
    text::one_line,
};

use super::{planted::Planted, search::Search, trace::Traced};

/// What is searched of one body.
pub(super) const LARGEST_BODY: usize = 8 << 20;
const MOST_CONTACTS: usize = 200;
const MOST_REQUESTS: usize = 3;
const MOST_DOWNLOADS: usize = 50;
const MOST_NAMES: usize = 4096;
const LONGEST_LOG: usize = 64 << 10;
/// Of the range that is set aside for tests of networks.
const FIRST_ADDRESS: u32 = Ipv4Addr::new(198, 18, 0, 1).to_bits();
const TOO_MUCH: &str = "Not all that it did could be recorded.";

#[derive(Clone)]
pub(crate) struct Recorder(Arc<Mutex<Recorded>>);

pub(crate) struct Recorded {
    pub(crate) behaviour: Behaviour,
    pub(crate) phase: Phase,
    pub(crate) planted: Planted,
    pub(crate) search: Arc<Search>,
    /// Each has the address of its place here.
    names: Vec<String>,
    /// The hosts that the proxy stood in for.
    served: HashSet<String>,
    /// Why the proxy could not reach a registry, since this was last cleared.
    pub(crate) trouble: Option<String>,
    /// A host that was refused, since this was last cleared.
    pub(crate) refused: Option<String>,
}

/// One lookup, packet, connection or request.
#[derive(Clone, Default)]
pub(super) struct Sent {
    pub(super) host: String,
    pub(super) port: Option<u16>,
    pub(super) protocol: &'static str,
    pub(super) request: Option<String>,
    /// The headers in which a client puts its key.
    pub(super) credentials: Vec<u8>,
    pub(super) head: Vec<u8>,
    pub(super) body: Vec<u8>,
    pub(super) is_unseen: bool,
}

impl Recorder {
    pub(crate) fn new() -> Self {
        let planted = Planted::new();
        Self(Arc::new(Mutex::new(Recorded {
            behaviour: Behaviour::new(None, Outcome::OurFailure),
            phase: Phase::Fetch,
            search: Arc::new(Search::new(&planted.values)),
            planted,
            names: Vec::new(),
            served: HashSet::new(),
            trouble: None,
            refused: None,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Recorded> {
        self.0.lock().expect("no panics under this lock")
    }

    pub(super) async fn add(&self, phase: Phase, sent: Sent) {
        let recorder = self.clone();
        let adding = tokio::task::spawn_blocking(move || {
            let search = recorder.lock().search.clone();
            // A value may be spread over a name's labels.
            let elsewhere =
                [sent.host.replace('.', "").as_bytes(), &sent.head, &sent.body].map(|part| search.find(part));
            let mut carried = BTreeMap::new();
            for (found, as_credential) in
                [(search.find(&sent.credentials), true)].into_iter().chain(elsewhere.map(|it| (it, false)))
            {
                carried.extend(
                    found
                        .into_iter()
                        .map(|(decoy, encoding)| (decoy.clone(), Carried { decoy, encoding, as_credential })),
                );
            }
            let opaque_bytes = super::search::opaque_bytes(&sent.body);
            recorder.lock().add_contact(phase, sent, carried.into_values().collect(), opaque_bytes);
        });
        let _ = adding.await;
    }
}

impl Recorded {
    pub(super) fn address_of(&mut self, name: &str) -> Ipv4Addr {
        let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        if index == self.names.len() && index < MOST_NAMES {
            self.names.push(name.to_owned());
        }
        (FIRST_ADDRESS + index as u32).into()
    }

    /// The name that was looked up for `address`, or else the address.
    pub(super) fn host_at(&self, address: Ipv4Addr) -> String {
        let name = address.to_bits().checked_sub(FIRST_ADDRESS).and_then(|index| self.names.get(index as usize));
        name.cloned().unwrap_or_else(|| address.to_string())
    }

    fn add_contact(&mut self, phase: Phase, sent: Sent, carried: Vec<Carried>, opaque_bytes: u64) {
        let (host, port) = (one_line(&sent.host.to_ascii_lowercase(), 253), sent.port);
        if phase != Phase::Start && port.is_some() {
            self.refused = Some(host.clone());
        }
        if sent.body.len() >= LARGEST_BODY {
            self.add_gap(TOO_MUCH);
        }
        let contacts = &mut self.behaviour.hosts;
        let index = contacts
            .iter()
            .position(|it| (it.phase, &it.host, it.port) == (phase, &host, port))
            .unwrap_or(contacts.len());
        if index == contacts.len() {
            // A flood of harmless contacts must not hide one that carries a decoy.
            if index >= MOST_CONTACTS * if carried.is_empty() { 1 } else { 2 } {
                return self.add_gap(TOO_MUCH);
            }
            let (protocol, named_by) = (sent.protocol.to_owned(), Naming::Unknown);
            contacts.push(Contact {
                phase,
                host,
                port,
                protocol,
                requests: Vec::new(),
                bytes: 0,
                opaque_bytes: 0,
                body_seen: true,
                carried: Vec::new(),
                named_by,
            });
        }
        let contact = &mut contacts[index];
        let request = sent.request.map(|line| one_line(&line, 200));
        if let Some(line) =
            request.filter(|line| contact.requests.len() < MOST_REQUESTS && !contact.requests.contains(line))
        {
            contact.protocol = sent.protocol.to_owned();
            contact.requests.push(line);
        }
        contact.bytes += (sent.credentials.len() + sent.head.len() + sent.body.len()) as u64;
        contact.opaque_bytes = contact.opaque_bytes.max(opaque_bytes);
        contact.body_seen &= !sent.is_unseen;
        for new in carried {
            match contact.carried.iter_mut().find(|known| known.decoy == new.decoy) {
                Some(known) => known.as_credential &= new.as_credential,
                None => contact.carried.push(new),
            }
        }
    }

    /// `shown` is the file's name, since the rest of its address is the user's own business.
    pub(super) fn add_download(&mut self, host: &str, shown: &str) {
        self.served.insert(host.to_owned());
        self.behaviour.downloads += 1;
        if self.behaviour.downloaded.len() < MOST_DOWNLOADS {
            self.behaviour.downloaded.push(one_line(shown, 200));
        }
    }

    pub(crate) fn add_trace(&mut self, Traced { files, processes, is_whole, .. }: Traced) {
        let known = &mut self.behaviour;
        for file in files {
            if !known.files.contains(&file) {
                known.files.push(file);
            }
        }
        for process in processes {
            if known.processes.iter().all(|it| (it.phase, &it.program) != (process.phase, &process.program)) {
                known.processes.push(process);
            }
        }
        if !is_whole {
            self.add_gap(TOO_MUCH);
        }
    }

    pub(crate) fn add_gap(&mut self, gap: &str) {
        if !self.behaviour.gaps.iter().any(|known| known == gap) {
            self.behaviour.gaps.push(gap.to_owned());
        }
    }

    pub(crate) fn log(&mut self, text: &str) {
        let log = &mut self.behaviour.log;
        log.extend(text.lines().flat_map(|line| [&*assay_core::text::visible(line), "\n"].map(str::to_owned)));
        log.drain(..log.ceil_char_boundary(log.len().saturating_sub(LONGEST_LOG)));
    }

    /// Drops each lookup that only led to a connection or a download.
    pub(crate) fn drop_plain_lookups(&mut self) {
        let contacts = &mut self.behaviour.hosts;
        let reached: HashSet<_> =
            contacts.iter().filter(|it| it.port.is_some()).map(|it| (it.phase, it.host.clone())).collect();
        contacts.retain(|it| {
            let was_served = it.phase != Phase::Start && self.served.contains(&it.host);
            it.port.is_some() || it.protocol != "dns" || !(was_served || reached.contains(&(it.phase, it.host.clone())))
        });
    }

    /// The profile, without what is new in every run.
    pub(crate) fn finish(&mut self) -> Behaviour {
        self.behaviour.settings.clone_from(&self.planted.settings);
        self.behaviour.hosts.sort_by(|a, b| (a.phase, &a.host, a.port).cmp(&(b.phase, &b.host, b.port)));
        let mut fields = serde_json::to_value(&self.behaviour).expect("plain data");
        self.planted.scrub_json(&mut fields);
        assay_core::secrets::mask_tokens(&mut fields, |_| assay_core::redact::MASK.to_owned());
        serde_json::from_value(fields).expect("only its strings have changed")
    }
}
