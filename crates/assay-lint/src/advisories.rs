//! The advisories on disk: OSV's dump, cut down to what the rules need.
//!
//! The file has one line for each advisory on a package, `registry:name`, a tab and JSON. Its last line
//! says how old it is, and that it is whole.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
};

use assay_core::{
    Time,
    advisory::{Advisory, ByPackage},
    json,
    record::Ecosystem,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;

pub const FILE_NAME: &str = "advisories.tsv";
const FORMAT: u32 = 1;
const LARGEST_RECORD: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edition {
    format: u32,
    /// When it was downloaded, or for a local dump when its newest record was changed.
    pub as_of: Time,
    pub advisories: u64,
    /// Records that could not be read.
    pub skipped: u64,
}

/// The advisories on `packages`. `None` if there is no file.
pub fn look_up(path: &Path, packages: &[(Ecosystem, String)]) -> io::Result<Option<(Edition, ByPackage)>> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => BufReader::with_capacity(1 << 16, file?),
    };
    let wanted: HashSet<_> = packages.iter().map(|(ecosystem, name)| format!("{ecosystem}:{name}")).collect();
    let (mut found, mut line) = (ByPackage::new(), String::new());
    while file.read_line(&mut line)? > 0 {
        let Some((key, advisory)) = line.split_once('\t') else { break };
        if let Some((_, name)) = key.split_once(':').filter(|_| wanted.contains(key)) {
            let advisory: Advisory = serde_json::from_str(advisory)?;
            found.entry((advisory.ecosystem, name.to_owned())).or_default().push(advisory);
        }
        line.clear();
    }
    let edition = serde_json::from_str::<Edition>(&line).ok().filter(|edition| edition.format == FORMAT);
    Ok(Some((edition.ok_or_else(|| io::Error::other("it is cut short, or from a newer version"))?, found)))
}

/// Writes a new file, which replaces the old one only once it is whole.
pub struct Builder {
    path: PathBuf,
    file: BufWriter<NamedTempFile>,
    edition: Edition,
}

impl Builder {
    pub fn new(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let edition = Edition { format: FORMAT, as_of: Time::UNIX_EPOCH, advisories: 0, skipped: 0 };
        Ok(Self { path: path.to_owned(), file: BufWriter::new(NamedTempFile::new_in(folder)?), edition })
    }

    /// A zip file of records, one record, or a folder of either.
    pub fn add_path(&mut self, path: &Path) -> io::Result<()> {
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            match entry.path().extension().and_then(|ending| ending.to_str()) {
                _ if entry.path().is_dir() => {}
                Some("json") => self.add_record(File::open(entry.path())?)?,
                ending if ending == Some("zip") || entry.depth() == 0 => self.add_zip(File::open(entry.path())?)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn add_zip(&mut self, file: impl Read + Seek) -> io::Result<()> {
        let mut zip = zip::ZipArchive::new(BufReader::new(file))?;
        for index in 0..zip.len() {
            let entry = zip.by_index(index)?;
            if entry.name_raw().ends_with(b".json") {
                self.add_record(entry)?;
            }
        }
        Ok(())
    }

    fn add_record(&mut self, content: impl Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        content.take(LARGEST_RECORD).read_to_end(&mut bytes)?;
        let record = json::parse::<Value>(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}'));
        let Some(record) = record.ok().filter(|record| record["id"].is_string()) else {
            self.edition.skipped += 1;
            return Ok(());
        };
        let modified = record["modified"].as_str().and_then(|time| time.parse().ok());
        self.edition.as_of = self.edition.as_of.max(modified.unwrap_or(Time::UNIX_EPOCH));
        for (name, advisory) in Advisory::read(&record) {
            self.edition.advisories += 1;
            writeln!(self.file, "{}:{name}\t{}", advisory.ecosystem, json::compact(&advisory))?;
        }
        Ok(())
    }

    /// An empty dump would read as "no known flaws", so it is refused.
    pub fn finish(mut self, downloaded_at: Option<Time>) -> io::Result<Edition> {
        if self.edition.advisories == 0 {
            return Err(io::Error::other("it has no advisory for npm or PyPI"));
        }
        let edition = Edition { as_of: downloaded_at.unwrap_or(self.edition.as_of), ..self.edition };
        writeln!(self.file, "{}", json::compact(&edition))?;
        let file = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(edition)
    }
}
