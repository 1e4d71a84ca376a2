//! Reading a definition into the facts that the rules judge weighs.

pub(super) mod lexicon;
mod name;
mod prose;
mod schema;
mod siblings;

use lexicon::{COMPUTE, READING, RETURNS, RUN, WRITING};
pub(super) use name::Name;
pub(super) use prose::{Prose, Sentence, pleads, sentences};
pub(super) use schema::{Parameter, Schema};
use serde_json::Value;
pub(super) use siblings::Siblings;

use crate::surface::field;

pub(super) struct Definition<'a> {
    pub(super) name: Name<'a>,
    pub(super) title: &'a str,
    pub(super) prose: Prose<'a>,
    pub(super) schema: Schema<'a>,
    pub(super) is_read_only: Option<bool>,
    pub(super) is_destructive: Option<bool>,
    pub(super) has_output_schema: bool,
}

impl<'a> Definition<'a> {
    pub(super) fn read(tool: &'a Value) -> Self {
        let (name, hints) = (Name::read(field(tool, "name")), &tool["annotations"]);
        let (mut prose, schema) = (Prose::read(field(tool, "description"), &name), Schema::read(&tool["inputSchema"]));
        prose.note_entries(&schema.parameters);
        Self {
            title: tool["title"].as_str().unwrap_or(field(hints, "title")),
            prose,
            schema,
            is_read_only: hints["readOnlyHint"].as_bool(),
            is_destructive: hints["destructiveHint"].as_bool(),
            has_output_schema: tool["outputSchema"].as_object().is_some_and(|schema| !schema.is_empty()),
            name,
        }
    }

    pub(super) fn has_hints(&self) -> bool {
        self.is_read_only.is_some() || self.is_destructive.is_some()
    }

    /// Whether its hints, or else its verb, say that it only reads.
    pub(super) fn only_reads(&self) -> bool {
        let named = self.name.verb().unwrap_or_default();
        let is_told = self.prose.opening_verb.meets(READING | COMPUTE | RETURNS) && !named.meets(WRITING | RUN);
        self.is_read_only.unwrap_or(named.meets(READING) || is_told)
    }

    /// The stems of its name and its first sentence that carry meaning.
    pub(super) fn subject(&self) -> impl Iterator<Item = u64> {
        self.name.objects().map(|word| word.stem).chain(self.prose.lead().iter().copied())
    }
}
