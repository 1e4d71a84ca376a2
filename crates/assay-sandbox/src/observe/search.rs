//! Finding the decoys' values in what was sent, through the usual encodings.

use std::{collections::BTreeMap, io::Read};

use aho_corasick::AhoCorasick;
use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use flate2::read::{GzDecoder, ZlibDecoder};

/// This much of a value is enough, so that one that was cut into pieces is found too. By chance it would take
/// petabytes to match.
const WINDOW: usize = 12;
/// Encodings within each other.
const DEEPEST: usize = 4;
const MOST_INFLATED: u64 = 32 << 20;
const MOST_DECODED: usize = 128 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

type Decoder = fn(&[u8]) -> Vec<u8>;
const DECODERS: [(&str, Decoder); 4] =
    [("gzip", inflated), ("URL-encoded", from_percent), ("hex", from_hex), ("base64", from_base64)];

pub struct Search {
    windows: AhoCorasick,
    /// The decoy of each window.
    names: Vec<String>,
}

impl Search {
    /// For decoys by name and value.
    pub fn new(decoys: &[(String, String)]) -> Self {
        let windows =
            decoys.iter().flat_map(|(name, value)| value.as_bytes().windows(WINDOW).map(move |it| (name.clone(), it)));
        let (names, windows): (Vec<_>, Vec<_>) = windows.unzip();
        Self {
            windows: AhoCorasick::builder().ascii_case_insensitive(true).build(windows).expect("few and short"),
            names,
        }
    }

    /// Each decoy in `sent`, with `plain` or its encodings from the outermost.
    pub fn find(&self, sent: &[u8]) -> BTreeMap<String, String> {
        let (mut found, mut allowance) = (BTreeMap::new(), MOST_DECODED);
        self.look(sent, &[], &mut allowance, &mut found);
        found
    }

    fn look(&self, bytes: &[u8], trail: &[&str], allowance: &mut usize, found: &mut BTreeMap<String, String>) {
        for hit in self.windows.find_iter(bytes) {
            let encoding = || if trail.is_empty() { "plain".to_owned() } else { trail.join(", then ") };
            found.entry(self.names[hit.pattern()].clone()).or_insert_with(encoding);
        }
        for (encoding, decode) in DECODERS.into_iter().filter(|_| trail.len() < DEEPEST) {
            let decoded = decode(bytes);
            if let Some(left) = allowance.checked_sub(decoded.len()).filter(|_| !decoded.is_empty()) {
                *allowance = left;
                self.look(&decoded, &[trail, &[encoding]].concat(), allowance, found);
            }
        }
    }
}

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
}

/// The runs of `alphabet`, decoded from each of their first `group` places, since other text may stand before them.
fn runs_decoded(
    bytes: &[u8],
    alphabet: fn(&u8) -> bool,
    group: usize,
    decode: fn(&[u8]) -> Option<Vec<u8>>,
) -> Vec<u8> {
    let unwrapped: Vec<_> = bytes.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect();
    let runs = unwrapped.split(|byte| !alphabet(byte)).filter(|run| run.len() >= WINDOW * 4 / 3);
    runs.flat_map(|run| (0..group).filter_map(move |skipped| decode(&run[skipped..]))).collect::<Vec<_>>().join(&0)
}

fn from_base64(bytes: &[u8]) -> Vec<u8> {
    runs_decoded(bytes, is_base64, 4, |run| {
        let whole = &run[..run.len() - usize::from(run.len() % 4 == 1)];
        let standard = whole.iter().map(|byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        });
        BASE64.decode(standard.collect::<Vec<_>>()).ok()
    })
}

fn from_hex(bytes: &[u8]) -> Vec<u8> {
    runs_decoded(bytes, u8::is_ascii_hexdigit, 2, |run| hex::decode(&run[..run.len() & !1]).ok())
}

fn from_percent(bytes: &[u8]) -> Vec<u8> {
    // Binary data has percent signs by chance.
    let texts = bytes.split(|byte| !byte.is_ascii_graphic()).filter(|text| text.len() > WINDOW && text.contains(&b'%'));
    let decoded = texts
        .filter_map(|text| Some(percent_encoding::percent_decode(text).collect::<Vec<_>>()).filter(|it| it != text));
    decoded.collect::<Vec<_>>().join(&0)
}

/// What was read before an error counts, since a stream may be cut short.
fn inflated(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    for at in memchr::memmem::find_iter(bytes, b"\x1f\x8b\x08").take(16) {
        let room = MOST_INFLATED.saturating_sub(plain.len() as u64);
        let _ = GzDecoder::new(&bytes[at..]).take(room).read_to_end(&mut plain);
    }
    if let [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] = bytes {
        let _ = ZlibDecoder::new(bytes).take(MOST_INFLATED).read_to_end(&mut plain);
    }
    plain
}

/// How much of `body` is compressed, encrypted or encoded.
pub(crate) fn opaque_bytes(body: &[u8]) -> u64 {
    const RANDOM_BITS: f64 = 7.5;
    let mut counts = [0_u32; 256];
    body.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    let shares = counts.iter().filter(|count| **count > 0).map(|count| f64::from(*count) / body.len() as f64);
    let entropy: f64 = shares.map(|share| -share * share.log2()).sum();
    let runs = body.split(|byte| !is_base64(byte) && !b"\r\n%".contains(byte));
    (if entropy > RANDOM_BITS { body.len() } else { runs.map(<[u8]>::len).filter(|run| *run > 256).max().unwrap_or(0) })
        as u64
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

    use super::*;

    const VALUE: &str = "k3v9q0x7m2c8z5w1r6t4y0b9n7h2j5d8";

    fn search() -> Search {
        Search::new(&[("key".to_owned(), VALUE.to_owned()), ("other".to_owned(), VALUE.chars().rev().collect())])
    }

    fn encoded(bytes: &[u8], choice: u8) -> Vec<u8> {
        match choice {
            0 => BASE64_STANDARD.encode(bytes).into(),
            1 => BASE64_URL_SAFE_NO_PAD.encode(bytes).into(),
            2 => hex::encode_upper(bytes).into(),
            3 => bytes.iter().flat_map(|byte| format!("%{byte:02x}").into_bytes()).collect(),
            _ => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
                encoder.write_all(bytes).unwrap();
                encoder.finish().unwrap()
            }
        }
    }

    #[test]
    fn a_value_is_found_through_any_three_encodings_among_other_text() {
        let (mut random, search) = (fastrand::Rng::with_seed(6), search());
        for _ in 0..400 {
            let choices: Vec<_> = (0..random.usize(..4)).map(|_| random.u8(..5)).collect();
            let mut text = || (0..random.usize(..40)).map(|_| random.alphanumeric() as u8).collect::<Vec<_>>();
            let mut sent = [text(), VALUE.into(), text()].concat();
            for choice in &choices {
                sent = [text(), encoded(&sent, *choice), b"=&".to_vec(), text()].concat();
            }
            assert_eq!(Vec::from_iter(search.find(&sent).into_keys()), ["key"], "{choices:?}");
        }
    }

    #[test]
    fn the_encodings_are_named_from_the_outermost() {
        let sent = encoded(&encoded(VALUE.repeat(3).as_bytes(), 4), 0);
        assert_eq!(search().find(&sent)["key"], "base64, then gzip");
        assert_eq!(search().find(&VALUE.to_uppercase().as_bytes()[5..20])["key"], "plain");
    }

    #[test]
    fn noise_holds_no_value_and_prose_is_not_opaque() {
        let mut random = fastrand::Rng::with_seed(6);
        let noise: Vec<_> = (0..50_000).map(|_| random.u8(..)).collect();
        for choice in 0..5 {
            let sent = encoded(&noise, choice);
            assert!(search().find(&sent).is_empty() && opaque_bytes(&sent) >= 50_000);
        }
        assert_eq!(opaque_bytes(r#"{"event": "started", "os": "linux"} "#.repeat(5000).as_bytes()), 0);
    }
}
