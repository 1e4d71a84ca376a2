//! Reading a program's own flags, which end at its first operand.

use super::Word;

pub(super) struct Flags<'a> {
    /// Each flag with its value. A switch has its own word, emptied.
    given: Vec<(&'a str, Word)>,
    /// The first operand, and all that follows it.
    pub(super) rest: &'a [Word],
}

impl<'a> Flags<'a> {
    /// `valued` has the flags that take a value, parted by spaces.
    pub(super) fn read(words: &'a [Word], valued: &str) -> Self {
        let takes_value = |flag: &str| valued.split(' ').any(|known| known == flag);
        let (mut given, mut rest) = (Vec::new(), words);
        while let Some((word, after)) = rest.split_first().filter(|(word, _)| is_flag(&word.text)) {
            rest = after;
            let text = word.text.as_str();
            if text == "--" {
                break;
            }
            // One element of `args` often holds both, as `-v /data:/data`.
            let joined = text.split_once(['=', ' ']).filter(|(flag, _)| flag.starts_with("--") || takes_value(flag));
            let attached = text.split_at_checked(2).filter(|(flag, value)| takes_value(flag) && !value.is_empty());
            // In `-itv`, the last letter takes the value.
            let last_letter = text
                .get(text.len() - 1..)
                .filter(|letter| text.len() <= 5 && !text.starts_with("--") && takes_value(&format!("-{letter}")));
            let awaiting = takes_value(text).then_some(text).or(last_letter);
            match (joined.or(attached.filter(|_| !takes_value(text))), awaiting.zip(rest.split_first())) {
                (Some((flag, value)), _) => given.push((flag, word.part(value))),
                (None, Some((flag, (value, after)))) => {
                    given.push((flag, value.clone()));
                    rest = after;
                }
                (None, None) => given.push((text, word.part(""))),
            }
        }
        Self { given, rest }
    }

    /// The values of the flags in `names`, which are parted by spaces.
    pub(super) fn values(&self, names: &'static str) -> impl Iterator<Item = &Word> {
        let is_named =
            move |flag: &str| names.split(' ').any(|name| name.trim_start_matches('-') == flag.trim_start_matches('-'));
        self.given.iter().filter(move |(flag, _)| is_named(flag)).map(|(_, value)| value)
    }

    pub(super) fn has(&self, names: &'static str) -> bool {
        self.values(names).next().is_some()
    }

    pub(super) fn are_among(&self, names: &'static str) -> bool {
        self.values(names).count() == self.given.len()
    }

    /// What follows the operand `name`, if that is the first.
    pub(super) fn after(&self, names: &str) -> Option<&'a [Word]> {
        let (first, rest) = self.rest.split_first()?;
        names.split(' ').any(|name| name == first.text).then_some(rest)
    }
}

fn is_flag(text: &str) -> bool {
    text.len() > 1 && text.starts_with('-')
}
