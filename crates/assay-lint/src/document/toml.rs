use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{Field, Node, SyntaxError, Value};

/// What the first letter of a repeated key is changed to, in turn.
const STAND_INS: &str = "0123456789-";
const MOST_REPEATS: usize = 64;

/// TOML refuses a key that is written twice, but both copies must be scanned. So a repeat is renamed
/// in a copy of the text, and its name is then read back from the original.
pub(super) fn parse(text: &str) -> Result<Node<'_>, SyntaxError> {
    let (mut patched, mut renamed) = (text.to_owned(), Vec::new());
    loop {
        let (span, cause) = match DeTable::parse(&patched) {
            Ok(table) => return Ok(Node { span: 0..0, value: lower_table(table.into_inner(), text, &renamed) }),
            Err(error) => (error.span().unwrap_or(0..0), error.message().to_owned()),
        };
        let letter = patched[span.clone()].find(|c: char| c.is_ascii_alphanumeric()).map(|at| span.start + at);
        let stand_in = STAND_INS
            .get(renamed.iter().filter(|start| **start == span.start).count()..)
            .and_then(|rest| rest.get(..1));
        match letter.zip(stand_in).filter(|_| cause.starts_with("duplicate key") && renamed.len() < MOST_REPEATS) {
            Some((at, stand_in)) => patched.replace_range(at..=at, stand_in),
            None => return Err(SyntaxError::new("TOML", span.start, &cause)),
        }
        renamed.push(span.start);
    }
}

fn lower_table<'a>(table: DeTable, original: &str, renamed: &[usize]) -> Value<'a> {
    let mut fields: Vec<_> = table
        .into_iter()
        .map(|(key, value)| {
            let key_span = key.span();
            let key = match renamed.contains(&key_span.start) {
                true => original[key_span.clone()].trim_matches(['"', '\'']).to_owned(),
                false => key.into_inner().into_owned(),
            };
            Field { key: key.into(), key_span, node: lower(value, original, renamed) }
        })
        .collect();
    fields.sort_by_key(|field| field.key_span.start);
    Value::Map(fields)
}

fn lower<'a>(value: Spanned<DeValue>, original: &str, renamed: &[usize]) -> Node<'a> {
    let span = value.span();
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Text(text.into_owned().into()),
        DeValue::Array(items) => Value::List(items.into_iter().map(|item| lower(item, original, renamed)).collect()),
        DeValue::Table(table) => lower_table(table, original, renamed),
        _ => Value::Literal(original[span.clone()].to_owned().into()),
    };
    Node { span, value }
}
