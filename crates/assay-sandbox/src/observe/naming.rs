//! Who names each host that was contacted.

use std::collections::{BTreeSet, HashSet};

use assay_core::{
    behaviour::{Naming, decoys::GIVEN_DOMAIN, places::APP},
    publisher::{is_within, registered_domain},
};

use super::planted::PLAIN_SETTING;
use crate::{build::Built, session::Session};

/// The arguments are patterns, `--`, and folders. Status 1 says only that nothing was found.
const SEARCH: &str = r#"{ LC_ALL=C grep -rhoasFw -D skip --exclude-dir=node_modules "$@" || [ $? -le 2 ]; } | sort -u"#;

/// `record` is any text of the server's registry record and launch line.
pub(crate) async fn name_hosts(session: &Session<'_>, built: Option<&Built>, record: &str) {
    let is_given = |host: &str| is_within(host, GIVEN_DOMAIN) || session.proxy.knows(host);
    let values: Vec<_> = session.recorder.lock().planted.values.iter().map(|(_, value)| value.clone()).collect();
    let domains: BTreeSet<_> = {
        let mut recorded = session.recorder.lock();
        recorded.drop_plain_lookups();
        let hosts = recorded.behaviour.hosts.iter().map(|contact| &*contact.host).filter(|host| !is_given(host));
        hosts.map(|host| written_part(host, &values).to_owned()).collect()
    };
    let search = async |script: &str, folders: &[String], is_in_image: bool| -> Option<HashSet<String>> {
        let patterns = domains.iter().flat_map(|domain| ["-e", domain]).chain(["--"]).map(str::to_owned);
        let arguments: Vec<_> = patterns.chain(folders.iter().cloned()).collect();
        let found = match () {
            () if domains.is_empty() || folders.is_empty() => String::new(),
            () if is_in_image => session.ask_outside(script, &arguments).await?,
            () => session.ask(script, &arguments).await?,
        };
        Some(found.lines().map(str::to_owned).collect())
    };
    let everywhere = SEARCH.replace("--exclude-dir=node_modules", "--exclude-dir=cache");
    let (own, anywhere) = match built {
        Some(Built { own, job, .. }) if job.is_in_image => (search(&everywhere, own, true).await, Some(HashSet::new())),
        Some(Built { own, .. }) => {
            (search(SEARCH, own, false).await, search(&everywhere, &[APP.to_owned()], false).await)
        }
        // A failed install may have removed the files that name it.
        None => (None, None),
    };
    let in_record: HashSet<_> =
        record.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).map(str::to_lowercase).collect();
    let mut recorded = session.recorder.lock();
    for contact in &mut recorded.behaviour.hosts {
        let domain = written_part(&contact.host, &values);
        let named_by = match (&own, &anywhere) {
            _ if is_given(&contact.host) => Naming::Given,
            _ if in_record.iter().any(|word| is_within(word.trim_end_matches('.'), domain)) => Naming::Own,
            (Some(own), _) if own.contains(domain) => Naming::Own,
            (Some(_), Some(anywhere)) if anywhere.contains(domain) => Naming::Dependency,
            (Some(_), Some(_)) => Naming::Nobody,
            _ => continue,
        };
        // What the files of an earlier try named stays named.
        contact.named_by = if contact.named_by == Naming::Unknown { named_by } else { named_by.min(contact.named_by) };
    }
    if built.is_some() && recorded.behaviour.hosts.iter().any(|contact| contact.named_by == Naming::Unknown) {
        recorded.add_gap("Its files could not be searched for the hosts that it contacted.");
    }
}

/// The domain of `host` as code would spell it. On a platform, a tenant's name comes from a setting that we gave.
fn written_part<'a>(host: &'a str, planted: &[String]) -> &'a str {
    let domain = registered_domain(host);
    let is_given = |label: &str| label == PLAIN_SETTING || planted.iter().any(|value| value == label);
    domain
        .split_once('.')
        .filter(|(label, rest)| is_given(label) && rest.contains('.'))
        .map_or(domain, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_that_we_named_is_not_looked_for_in_its_files() {
        let planted = ["k3y".to_owned()];
        for (host, part) in [
            ("decoy.myshopify.com", "myshopify.com"),
            ("api.k3y.myshopify.com", "myshopify.com"),
            ("other.myshopify.com", "other.myshopify.com"),
            ("decoy.example.com", "example.com"),
            ("k3y.com", "k3y.com"),
        ] {
            assert_eq!(written_part(host, &planted), part);
        }
    }
}
