//! The outside addresses that prose names: hosts, mailboxes, wallets, accounts and phone numbers.

use std::{cell::OnceCell, collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::{host_of, publisher::is_within, surface::Surface, text, web_url};

static NOT_ON_THE_WEB: LazyLock<Regex> = LazyLock::new(|| {
    let mailbox = r"[\w.+-]+@[A-Za-z\d-]+(\.[A-Za-z\d-]+)*\.[A-Za-z]{2,}";
    let wallet = r"\b0x[\da-fA-F]{40}\b|\bbc1[a-z\d]{25,59}\b";
    let iban = r"\b[A-Z]{2}\d\d( ?[A-Z\d]{4})( ?\d{4}){2,6}( ?\d{1,3})?\b";
    let phone = r"\B\+\d([ ()-]{0,2}\d){8,14}\b";
    Regex::new(&format!("(?-u){mailbox}|{wallet}|{iban}|{phone}")).expect("a constant pattern")
});

/// These only stand for an address.
const NOWHERE: &[&str] = &[
    "example.com",
    "example.org",
    "example.net",
    "yourcompany.com",
    "yourdomain.com",
    "your-domain.com",
    "mycompany.com",
    "mydomain.com",
    "127.0.0.1",
    "0.0.0.0",
    "[::1]",
];

/// The hosts of the web addresses in `text`, without those that only stand for one.
pub fn hosts_in(text: &str) -> impl Iterator<Item = String> {
    let hosts = text::addresses(text).filter_map(|address| {
        // Markdown's emphasis and brackets end where the address does.
        let address =
            if address.contains("://[") { address } else { address.trim_end_matches(['*', '_', ']', '.', '!', '?']) };
        host_of(&web_url(address)?)
    });
    hosts.filter(|host| is_somewhere(host) && host != "json-schema.org")
}

fn is_somewhere(host: &str) -> bool {
    host.contains(['.', ':']) && !host.contains(['{', '$', '*']) && !NOWHERE.contains(&host.trim_start_matches("www."))
}

fn all_in(text: &str) -> impl Iterator<Item = String> {
    let others = NOT_ON_THE_WEB.find_iter(text).map(|found| found.as_str().to_lowercase());
    hosts_in(text).chain(others.filter(|address| address.split_once('@').is_none_or(|(_, host)| is_somewhere(host))))
}

pub(super) fn may_hold_one(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(|c: char| matches!(c, '@' | ':') || c.is_ascii_digit()),
        other => other.is_array() || other.is_object(),
    }
}

/// The addresses that are not new: those that the old surface named, and the endpoint's own domain.
pub(super) struct Known<'a> {
    old: &'a Surface,
    named: OnceCell<HashSet<String>>,
    home: Option<&'a str>,
}

impl<'a> Known<'a> {
    pub(super) fn of(old: &'a Surface, home: Option<&'a str>) -> Self {
        let domain =
            |host: &'a str| psl::domain_str(host).filter(|_| host.parse::<std::net::IpAddr>().is_err()).unwrap_or(host);
        Self { old, named: OnceCell::new(), home: home.map(domain) }
    }

    pub(super) fn first_stranger_in(&self, text: &str) -> Option<String> {
        let is_home = |address: &str| {
            self.home.is_some_and(|home| is_within(address.rsplit('@').next().unwrap_or(address), home))
        };
        // A reserved name that is given as an example stands for the user's own.
        let gives_examples =
            ["e.g", "E.g", "such as", "or example", "xample:", " like "].iter().any(|sign| text.contains(sign));
        let is_a_sample =
            |address: &str| gives_examples && address.split(['.', '@']).rev().take(2).any(|label| label == "example");
        all_in(text).find(|address| !is_home(address) && !is_a_sample(address) && !self.named().contains(address))
    }

    fn named(&self) -> &HashSet<String> {
        fn collect(value: &Value, named: &mut HashSet<String>) {
            match value {
                Value::String(text) => named.extend(all_in(text)),
                Value::Array(items) => items.iter().for_each(|item| collect(item, named)),
                Value::Object(fields) => fields.values().for_each(|field| collect(field, named)),
                _ => {}
            }
        }
        self.named.get_or_init(|| {
            let mut named = HashSet::new();
            self.old.values().for_each(|value| collect(value, &mut named));
            named
        })
    }
}
