//! CSV that is safe to open in a spreadsheet.

use std::io;

use serde_json::Value;

pub struct Table<W: io::Write>(csv::Writer<W>);

impl<W: io::Write> Table<W> {
    /// `columns` are separated by spaces.
    pub fn new(out: W, columns: &str) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(columns.split_whitespace())?;
        Ok(Self(writer))
    }

    /// `cells` is an array. A null is an empty cell, and text that would be taken for a formula gets a `'` before it.
    pub fn add(&mut self, cells: Value) -> io::Result<()> {
        let cells = cells.as_array().into_iter().flatten().map(|cell| match cell {
            Value::Null => String::new(),
            Value::String(text)
                if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) =>
            {
                format!("'{text}")
            }
            Value::String(text) => text.clone(),
            other => other.to_string(),
        });
        Ok(self.0.write_record(cells)?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(|error| error.into_error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let mut table = Table::new(Vec::new(), "a b c d").unwrap();
        table.add(serde_json::json!([" =1+1", "a,\"b\"\nc", -3, null])).unwrap();
        assert_eq!(table.finish().unwrap(), b"a,b,c,d\n' =1+1,\"a,\"\"b\"\"\nc\",-3,\n");
    }
}
