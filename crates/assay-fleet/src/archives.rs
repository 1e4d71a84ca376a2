//! Package archives, as npm and Python's build tools lay them out.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use tar::{EntryType, Header};

/// Files under `package/`.
pub fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    let paths: Vec<_> = files.iter().map(|(path, _)| format!("package/{path}")).collect();
    raw_tarball(paths.iter().zip(files).map(|(path, (_, text))| (path.as_str(), EntryType::Regular, text.as_bytes())))
}

/// The paths are written as given, though no honest tool would write some of them.
pub fn raw_tarball<'a>(entries: impl IntoIterator<Item = (&'a str, EntryType, &'a [u8])>) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, kind, bytes) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

/// A wheel, or OSV's dump.
pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        writer.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The `package.json` of a [`tarball`].
pub(crate) fn manifest_in(archive: &[u8]) -> Option<serde_json::Value> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let file =
        archive.entries().ok()?.map_while(Result::ok).find(|entry| *entry.path_bytes() == *b"package/package.json");
    serde_json::from_reader(file?).ok()
}
