//! Does the definition say what each parameter means?

use crate::{
    quality::{
        breakdown::listed,
        reading::{Definition, Parameter, Sentence, lexicon::*},
        tool::Mark,
    },
    text::{self, counted},
};

const MOST_NAMED: usize = 4;

/// Where each parameter is explained.
pub(super) struct Coverage<'a> {
    pub(super) total: usize,
    in_schema: usize,
    /// The sentence that explains each one that the description does.
    in_text: Vec<&'a Sentence<'a>>,
    /// In neither place, the required ones first.
    pub(super) unexplained: Vec<&'a Parameter<'a>>,
    /// How many of those the description at least speaks of.
    mentioned: usize,
}

impl<'a> Coverage<'a> {
    pub(super) fn of(tool: &'a Definition) -> Self {
        let (prose, parameters) = (&tool.prose, &tool.schema.parameters);
        let mut coverage =
            Self { total: parameters.len(), in_schema: 0, in_text: Vec::new(), unexplained: Vec::new(), mentioned: 0 };
        let with_formats: Vec<_> = prose.earning().skip(1).filter(|it| it.cues.meets(FORMAT)).take(8).collect();
        for parameter in parameters {
            let key = hash(parameter.name.as_bytes());
            let places = prose.identifiers.iter().filter(|identifier| identifier.hash == key);
            let words = || text::words(parameter.name).flat_map(text::camel_case_parts).take(6);
            // A bare list of names explains none of them.
            let explains = |sentence: &&Sentence| {
                sentence.is_about_parameter
                    || sentence.cues.meets(FORMAT | DEFAULT)
                    || sentence.words >= 2 * words().count() + 4
            };
            let named = places.map(|identifier| &prose.sentences[identifier.sentence]).take(4).filter(explains);
            // "The date must be in ISO 8601" names its parameter as a plain word.
            let plain = stem(parameter.name);
            let worded = with_formats.iter().copied().filter(|it| prose.stems_in(it).contains(&plain));
            let explanation = named.chain(worded).min_by_key(|sentence| !sentence.cues.meets(FORMAT | DEFAULT));
            coverage.in_schema += usize::from(parameter.is_described);
            coverage.in_text.extend(explanation);
            if !parameter.is_described && explanation.is_none() {
                coverage.mentioned += usize::from(words().any(|word| word.len() > 2 && prose.has(stem(word))));
                coverage.unexplained.push(parameter);
            }
        }
        coverage.unexplained.sort_by_key(|parameter| !parameter.is_required);
        coverage
    }

    pub(super) fn is_mostly_unexplained(&self) -> bool {
        self.unexplained.len() * 2 > self.total
    }

    pub(super) fn unexplained_names(&self) -> String {
        listed(self.unexplained.iter().map(|it| shown(it)), MOST_NAMED)
    }
}

fn shown(parameter: &Parameter) -> String {
    text::one_line(parameter.name, 48).replace('`', "'")
}

pub(super) fn mark(tool: &Definition, coverage: &Coverage) -> Mark {
    let &Coverage { total, in_schema, mentioned, .. } = coverage;
    let (in_text, unexplained) = (coverage.in_text.len(), coverage.unexplained.len());
    let share = || format!("The schema describes {in_schema} of {}", counted(total as u64, "parameter"));
    let example = coverage.in_text.iter().find(|sentence| sentence.cues.meets(FORMAT | DEFAULT));
    let mark = if tool.schema.is_absent {
        Mark::new(3, "Without a readable input schema, nothing says whether it takes parameters.")
    } else if total == 0 {
        Mark::new(4, "It has no parameters.")
    } else if in_schema * 5 > total * 4 {
        match example {
            Some(example) => Mark::new(4, format!("{}, and the text adds: {}", share(), example.quoted())),
            None => Mark::new(3, format!("{}; the text adds no format, default or example.", share())),
        }
    } else if unexplained * 5 < total {
        let score = if example.is_some() && unexplained == 0 && total > 1 && tool.prose.is_english { 5 } else { 4 };
        let quote = example.or(coverage.in_text.first()).map(|sentence| sentence.quoted()).unwrap_or_default();
        Mark::new(score, format!("{}, and the text explains {in_text}: {quote}", share()))
    } else {
        let score = match coverage.is_mostly_unexplained() {
            false => 3,
            // "Search for contacts by name" is enough for a lone `name`.
            true if mentioned == unexplained && tool.prose.news().len() >= 2 * total => 3,
            true if in_text + in_schema == 0 && total > 2 && mentioned * 3 < total => 1,
            true => 2,
        };
        Mark::new(score, format!("{}. Nothing explains {}.", share(), coverage.unexplained_names()))
    };
    mark.or_edit(|| edit(tool, coverage))
}

pub(super) fn edit(tool: &Definition, coverage: &Coverage) -> String {
    let main = tool.schema.parameters.iter().min_by_key(|parameter| (parameter.has_example, !parameter.is_required));
    match main {
        _ if tool.schema.is_absent => {
            r#"Give it a valid `inputSchema`; with no parameters it is {"type": "object"}."#.to_owned()
        }
        None => "Add: “It takes no parameters.”".to_owned(),
        Some(_) if !coverage.unexplained.is_empty() => format!(
            "In the schema, give {} a `description`: “<what it means, its format, and an example>”.",
            coverage.unexplained_names()
        ),
        Some(main) if main.has_example => {
            "The schema is enough for a 3. For more, say in the description what happens by default, or how the parameters combine.".to_owned()
        }
        Some(main) => {
            format!("Add what the schema cannot say: “`{}` is <its format or source>, e.g. <an example>.”", shown(main))
        }
    }
}
