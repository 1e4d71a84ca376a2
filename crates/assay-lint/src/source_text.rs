//! A file's text, and places in it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use serde::Serialize;

/// Both count from 1, and the column in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// How often a character count is kept, so that a place on a very long line is found quickly.
const STRIDE: usize = 256;

#[derive(Debug, Default)]
pub struct SourceText {
    text: String,
    line_starts: Vec<usize>,
    /// How many characters begin before each multiple of [`STRIDE`].
    characters: Vec<usize>,
}

impl SourceText {
    /// Reads UTF-8, UTF-16 and UTF-32, with a byte order mark or without, and takes anything else for
    /// Windows-1252, as which Notepad and PowerShell 5 save.
    pub fn decode(bytes: &[u8]) -> Self {
        let wide = |read: fn([u8; 4]) -> u32| -> Cow<str> {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|unit| char::from_u32(read(*unit)).unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect()
        };
        let text = match (bytes, Encoding::for_bom(bytes)) {
            ([0xFF, 0xFE, 0, 0, ..], _) => wide(u32::from_le_bytes),
            ([0, 0, 0xFE, 0xFF, ..], _) => wide(u32::from_be_bytes),
            (_, Some((encoding, _))) => encoding.decode(bytes).0,
            ([1..=255, 0, ..], _) => UTF_16LE.decode(bytes).0,
            ([0, 1..=255, ..], _) => UTF_16BE.decode(bytes).0,
            _ => str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode(bytes).0, Cow::Borrowed),
        };
        // Old tools end a file with Ctrl-Z, and old Macs end a line with CR alone.
        let text = text.trim_start_matches('\u{FEFF}').trim_end_matches(['\u{1A}', '\0']);
        Self::new(if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") })
    }

    pub fn new(text: String) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let sums = text.as_bytes().chunks(STRIDE).scan(0, |sum, chunk| {
            *sum += count_characters(chunk);
            Some(*sum)
        });
        Self { line_starts, characters: [0].into_iter().chain(sums).collect(), text }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let before = |at: usize| {
            self.characters[at / STRIDE] + count_characters(&self.text.as_bytes()[at / STRIDE * STRIDE..at])
        };
        Position { line: line as u32, column: (before(offset) - before(self.line_starts[line - 1])) as u32 + 1 }
    }

    /// The bytes of the line that `offset` is on, without its ending.
    pub fn line_around(&self, offset: usize) -> std::ops::Range<usize> {
        let line = self.line_starts.partition_point(|start| *start <= offset);
        let (start, end) = (self.line_starts[line - 1], self.line_starts.get(line).copied().unwrap_or(self.text.len()));
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }
}

fn count_characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte & 0xC0 != 0x80).count()
}
