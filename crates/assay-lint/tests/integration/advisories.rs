//! The advisories on disk.

use std::{fs, io::Cursor};

use assay_core::record::Ecosystem;
use assay_fleet::{archives::zip, osv::advisory};
use assay_lint::advisories::{Builder, look_up};

#[test]
fn a_dump_is_kept_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let (path, wanted) = (folder.path().join("advisories"), [(Ecosystem::PyPi, "tide-table".to_owned())]);
    assert!(look_up(&path, &wanted).unwrap().is_none());

    let [ours, namesake] =
        ["PyPI", "npm"].map(|ecosystem| advisory("GHSA-1", ecosystem, "Tide_Table", None).to_string());
    let mut builder = Builder::new(&path).unwrap();
    builder.add_zip(Cursor::new(zip(&[("a.json", &ours), ("b.json", &namesake), ("c.json", "{")]))).unwrap();
    let edition = builder.finish(None).unwrap();
    assert_eq!(
        (edition.advisories, edition.skipped, edition.as_of.to_rfc3339().as_str()),
        (2, 1, "2026-12-01T00:00:00+00:00")
    );

    assert!(Builder::new(&path).unwrap().finish(None).is_err(), "an empty dump would read as clean");
    let (kept, found) = look_up(&path, &wanted).unwrap().unwrap();
    assert_eq!((kept, found.len(), found[&wanted[0]].len()), (edition, 1, 1));

    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.lines().next().unwrap()).unwrap();
    assert!(look_up(&path, &wanted).is_err());
}
