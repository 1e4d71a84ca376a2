//! Finding the names within two edits of a name, without comparing it with them all.
//!
//! The sorted names are walked as a trie, one row of the edit-distance table for each character. Names
//! that share a beginning share its rows, and all are skipped once that beginning is too far away.

const MOST_EDITS: u8 = 2;

#[derive(Debug)]
pub(super) struct Nearby {
    names: Vec<String>,
    /// How many bytes each name shares with the one before it.
    shared: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Search<'a> {
    pub(super) found: Vec<&'a str>,
    /// The names that were followed to their end.
    pub(super) compared: usize,
}

impl Nearby {
    pub(super) fn new(mut names: Vec<String>) -> Self {
        names.sort_unstable();
        names.dedup();
        let common = |pair: &[String]| pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
        Self { shared: [0].into_iter().chain(names.windows(2).map(common)).collect(), names }
    }

    pub(super) fn all(&self) -> &[String] {
        &self.names
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.names.binary_search_by(|known| known.as_str().cmp(name)).is_ok()
    }

    /// An edit inserts, drops or replaces a character, or swaps two neighbours.
    pub(super) fn within_two_edits(&self, name: &str) -> Vec<&str> {
        self.search(name).found
    }

    pub(super) fn search(&self, name: &str) -> Search<'_> {
        let (name, reach) = (name.as_bytes(), usize::from(MOST_EDITS));
        let width = name.len() + 1;
        let mut table = vec![MOST_EDITS + 1; width * (width + reach + 1)];
        (0..width.min(reach + 1)).for_each(|column| table[column] = column as u8);
        // The rows up to `valid` are those of the current name's beginning. Past `dead`, nothing is near.
        let (mut search, mut valid, mut dead) = (Search::default(), 0, usize::MAX);
        for (known, &shared) in self.names.iter().zip(&self.shared) {
            valid = valid.min(shared);
            if shared >= dead {
                continue;
            }
            dead = usize::MAX;
            let bytes = known.as_bytes();
            if bytes.len().abs_diff(name.len()) > reach {
                continue;
            }
            while valid < bytes.len() && dead == usize::MAX {
                valid += 1;
                if fill_row(&mut table, valid, bytes, name) > MOST_EDITS {
                    dead = valid;
                }
            }
            if dead == usize::MAX {
                search.compared += 1;
                search.found.extend((table[valid * width + name.len()] <= MOST_EDITS).then_some(known.as_str()));
            }
        }
        search
    }
}

/// Fills the cells of `row` that can be within reach, and returns the least of them.
fn fill_row(table: &mut [u8], row: usize, known: &[u8], name: &[u8]) -> u8 {
    let (width, reach) = (name.len() + 1, usize::from(MOST_EDITS));
    let mut least = MOST_EDITS + 1;
    for column in row.saturating_sub(reach)..width.min(row + reach + 1) {
        let at = row * width + column;
        let mut edits = table[at - width] + 1;
        if column > 0 {
            let replaced = table[at - width - 1] + u8::from(known[row - 1] != name[column - 1]);
            edits = edits.min(table[at - 1] + 1).min(replaced);
        }
        if row > 1 && column > 1 && known[row - 1] == name[column - 2] && known[row - 2] == name[column - 1] {
            edits = edits.min(table[at - 2 * width - 2] + 1);
        }
        table[at] = edits.min(MOST_EDITS + 1);
        least = least.min(edits);
    }
    least
}
