//! The JSON Lines files of an export, written and read a row at a time.

use std::{
    fs::File,
    io::{self, BufRead, BufWriter, Write},
    path::Path,
};

use assay_core::{json, table::Table, text::one_line};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{ExchangeError, Manifest, Result};

/// `NAME.jsonl`, and if it has columns, `NAME.csv`.
pub(super) struct Sheet {
    name: &'static str,
    lines: BufWriter<File>,
    table: Option<(Table<File>, &'static str)>,
    rows: u64,
}

impl Sheet {
    /// Each of `columns` is the path of a field, with dots.
    pub(super) fn create(folder: &Path, name: &'static str, columns: &'static str) -> io::Result<Self> {
        let create = |ending| File::create(folder.join(name).with_extension(ending));
        let table = if columns.is_empty() {
            None
        } else {
            Some((Table::new(create("csv")?, &columns.replace('.', "_"))?, columns))
        };
        Ok(Self { name, lines: BufWriter::new(create("jsonl")?), table, rows: 0 })
    }

    pub(super) fn add(&mut self, row: &impl Serialize) -> io::Result<()> {
        self.rows += 1;
        writeln!(self.lines, "{}", json::compact(row))?;
        let Some((table, columns)) = &mut self.table else { return Ok(()) };
        let row = serde_json::to_value(row)?;
        table.add(
            columns
                .split_whitespace()
                .map(|path| path.split('.').fold(&row, |value, key| &value[key]).clone())
                .collect::<Value>(),
        )
    }

    pub(super) fn finish(mut self) -> io::Result<(String, u64)> {
        self.lines.flush()?;
        self.table.map(|(table, _)| table.finish()).transpose()?;
        Ok((self.name.to_owned(), self.rows))
    }
}

pub(super) struct Rows {
    file: String,
    lines: io::Lines<Box<dyn BufRead + Send>>,
    line: u64,
    /// By the manifest.
    left: u64,
}

impl Rows {
    pub(super) fn open(folder: &Path, name: &str, manifest: &Manifest) -> Result<Self> {
        let file = format!("{name}.jsonl");
        let path = [folder.join(&file), folder.join(format!("{file}.gz"))].into_iter().find(|path| path.exists());
        let text = assay_probe::open_text(&path.ok_or_else(|| ExchangeError::Refused(format!("it has no {file}")))?)?;
        let left = manifest.rows.get(name).copied().unwrap_or(0);
        Ok(Self { file, lines: (Box::new(text) as Box<dyn BufRead + Send>).lines(), line: 0, left })
    }

    /// The next few rows. At the end there are none.
    pub(super) fn batch<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < 512
            && bytes < 16 << 20
            && let Some(line) = self.lines.next()
        {
            self.line += 1;
            let refused = |why: &dyn std::fmt::Display| {
                ExchangeError::Refused(format!("{}:{}: {}", self.file, self.line, one_line(&why.to_string(), 300)))
            };
            let line = line.map_err(|error| refused(&error))?;
            if !line.trim().is_empty() {
                rows.push(json::parse(&line).map_err(|error| refused(&error))?);
                self.left =
                    self.left.checked_sub(1).ok_or_else(|| refused(&"it has more rows than the manifest says"))?;
                bytes += line.len();
            }
        }
        match rows.is_empty() && self.left > 0 {
            true => Err(ExchangeError::Refused(format!(
                "{} is cut short: it lacks {} of the manifest's rows",
                self.file, self.left
            ))),
            false => Ok(rows),
        }
    }
}
