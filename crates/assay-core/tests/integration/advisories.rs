//! Which versions an OSV record covers.

use assay_core::{advisory::Advisory, rules::Severity};
use proptest::prelude::*;
use serde_json::{Value, json};

fn read(ecosystem: &str, events: Value, more: Value) -> Vec<(String, Advisory)> {
    let package = json!({ "ecosystem": ecosystem, "name": "Tide_Table" });
    let mut record = json!({ "id": "GHSA-1", "affected": [{ "package": package, "versions": ["9.9.9"], "ranges": [{ "type": "ECOSYSTEM", "events": events }] }] });
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Advisory::read(&record)
}

#[test]
fn ranges_follow_their_registrys_order_of_versions() {
    let events =
        json!([{ "introduced": "2.0" }, { "last_affected": "2.10" }, { "introduced": "0" }, { "fixed": "1.0.0" }]);
    let (name, advisory) = read("PyPI", events, json!({})).remove(0);
    assert_eq!(name, "tide-table");
    let covered = |version| advisory.covers(Some(version));
    assert!(["0.0.1", "1.0.0rc1", "2.0.0", "2.9", "2.10.0", "9.9.9"].into_iter().all(covered));
    assert!(!["1.0", "1.5", "2.10.post1", "3.0", "nonsense"].into_iter().any(covered));
    assert_eq!((advisory.fix_for("0.5"), advisory.fix_for("2.1")), (Some("1.0.0"), None));
    assert!(!advisory.covers(None), "an unknown version may be a fixed one");
}

#[test]
fn malware_withdrawal_and_severity_are_read() {
    let all = || json!([{ "introduced": "0" }]);
    let (_, malware) = read("npm", all(), json!({ "aliases": ["MAL-2026-1"] })).remove(0);
    assert!(malware.is_malware && malware.covers(None) && malware.severity.is_none());
    assert_eq!(read("npm", all(), json!({ "withdrawn": "2026-01-01T00:00:00Z" })), []);
    assert_eq!(read("Go", all(), json!({})), []);

    let vector =
        json!({ "severity": [{ "type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H" }] });
    assert_eq!(read("npm", all(), vector)[0].1.severity, Some(Severity::Critical));
    assert_eq!(
        read("npm", all(), json!({ "database_specific": { "severity": "MODERATE" } }))[0].1.severity,
        Some(Severity::Medium)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_version_is_covered_from_its_introduction_until_its_fix(from in 1..12u8, length in 1..12u8, version in 0..30u8) {
        let events = json!([{ "fixed": format!("1.{}.0", from + length) }, { "introduced": format!("1.{from}.0") }]);
        for ecosystem in ["npm", "PyPI"] {
            let (_, advisory) = read(ecosystem, events.clone(), json!({})).remove(0);
            prop_assert_eq!(advisory.covers(Some(&format!("1.{version}.0"))), (from..from + length).contains(&version));
        }
    }
}
