//! The rules judge: an estimate on the rubric, from what a definition states.

mod completeness;
mod conciseness;
mod parameters;
mod purpose;
mod transparency;
mod usage;

pub(super) use transparency::contradiction;

use super::{
    Dimension,
    reading::{Definition, Siblings},
    tool::{Mark, Marks},
};

pub(super) fn marks(tool: &Definition, siblings: &Siblings) -> Marks {
    let (coverage, disclosures) = (parameters::Coverage::of(tool), transparency::disclosures(tool, siblings));
    let if_english = |mark: &dyn Fn() -> Mark| match tool.prose.is_english {
        true => mark(),
        false => Mark::not_in_english(),
    };
    let marks = [
        if_english(&|| purpose::mark(tool, siblings)),
        if_english(&|| usage::mark(tool, siblings)),
        if_english(&|| transparency::mark(tool, &disclosures)),
        parameters::mark(tool, &coverage),
        conciseness::mark(tool, &coverage),
        completeness::mark(tool, &coverage, &disclosures),
    ];
    Marks { marks, contradiction: None }
}

/// The edit for a tool that says nothing yet about `dimension`.
pub(super) fn first_edit(dimension: Dimension, tool: &Definition) -> String {
    match dimension {
        Dimension::Purpose => purpose::edit(tool),
        Dimension::Usage => usage::edit(None),
        Dimension::Transparency => transparency::edit(tool, &[]),
        Dimension::Parameters => parameters::edit(tool, &parameters::Coverage::of(tool)),
        Dimension::Conciseness => conciseness::LENGTHEN.to_owned(),
        Dimension::Completeness => completeness::RETURN_EDIT.to_owned(),
    }
}
