//! The report of `lock`, for a terminal and for a pull request.

use std::fmt::Write as _;

use assay_core::text::{counted, one_line, visible};

use super::report::{LockReport, ServerReport, Status};
use crate::{
    changes, findings, markdown,
    terminal::{BAD, BOLD, CAUTION, DIM, GOOD},
};

pub(super) fn for_terminal(report: &LockReport, is_verbose: bool) -> String {
    let mut text = String::new();
    for server in &report.servers {
        let style = match server.status {
            _ if server.failed => BAD,
            Status::Unobserved | Status::Drifted => CAUTION,
            Status::Disabled | Status::Removed => DIM,
            _ => GOOD,
        };
        let line = server.position.map(|position| format!(":{}", position.line)).unwrap_or_default();
        let (status, name, config) =
            (server.status.label(), one_line(&server.name, 120), one_line(&server.config, 300));
        let _ = writeln!(text, "{style}{status:<16}{style:#}{BOLD}{name}{BOLD:#} {DIM}{config}{line}{DIM:#}");
        let _ = writeln!(text, "{:16}{}", "", one_line(&server.detail, 2000));
        let details = details(server, is_verbose);
        if !details.is_empty() {
            let _ = writeln!(text, "\n{}\n", details.trim_end());
        }
    }
    let lockfile = visible(&report.lockfile);
    let written = if report.written { format!(" Wrote {lockfile}.") } else { String::new() };
    format!("{}\n\n{}{written}\n{}", text.trim_end(), tally(report), advice(report).join("\n")).trim_start().to_owned()
}

pub(super) fn for_pull_request(report: &LockReport, is_verbose: bool) -> String {
    const MOST_ROWS: usize = 60;
    let mut servers: Vec<_> = report.servers.iter().collect();
    servers.sort_by_key(|server| (!server.failed, server.status != Status::Unobserved));
    servers.truncate(MOST_ROWS);
    let mut text = format!("### MCP servers\n\n{}\n\n| Server | Config | Result |\n|---|---|---|\n", tally(report));
    for server in &servers {
        let strong = if server.failed || server.status == Status::Unobserved { "**" } else { "" };
        let [name, config] = [&server.name, &server.config].map(|text| markdown::span(text));
        let _ = writeln!(text, "| {name} | {config} | {strong}{}{strong} |", server.status.label());
    }
    let blocks = servers.iter().map(|server| (server, details(server, is_verbose)));
    let blocks: Vec<_> = blocks
        .filter(|(server, details)| !details.is_empty() || server.failed || server.status == Status::Unobserved)
        .collect();
    let share = markdown::MOST_CHARACTERS.saturating_sub(2 * text.len()) / blocks.len().max(1);
    for (server, details) in blocks {
        let block = markdown::block(&format!("{}\n\n{details}", one_line(&server.detail, 2000)), share.max(200));
        let _ = write!(text, "\n#### {}\n\n{block}", markdown::span(&server.name));
    }
    format!("{text}\n{}", advice(report).join("\n\n"))
}

fn details(server: &ServerReport, is_verbose: bool) -> String {
    let mut text = String::new();
    for difference in &server.differences {
        let sides = changes::sides(difference.before.as_ref(), difference.after.as_ref(), true);
        let _ = write!(text, "{BOLD}{}{BOLD:#}\n{sides}", one_line(&difference.field, 120));
    }
    text.extend(server.diff.iter().map(|diff| changes::render(diff, is_verbose)));
    for finding in &server.findings {
        let _ = write!(text, "\n{}", findings::render(finding, &findings::places(finding), None));
    }
    text.trim_start().to_owned()
}

fn tally(report: &LockReport) -> String {
    let count = |test: fn(&ServerReport) -> bool| report.servers.iter().filter(|server| test(server)).count() as u64;
    let parts = [
        (count(|server| server.failed), "failed"),
        (count(|server| server.status == Status::Unobserved), "not observed"),
    ];
    let parts = parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    format!("{}{}.", counted(count(|server| server.status != Status::Removed), "server"), parts.collect::<String>())
}

fn advice(report: &LockReport) -> Vec<&'static str> {
    let any = |test: fn(&ServerReport) -> bool| report.servers.iter().any(test);
    let lines = [
        (
            any(|server| server.status.is_a_broken_pin() || server.status == Status::Drifted),
            "To accept a change that you have read: `assay lock --update NAME`.",
        ),
        (any(|server| server.failed && !server.findings.is_empty()), "To accept a finding: `assay waive ID`."),
        (
            any(|server| server.status == Status::Unobserved),
            "To pin only the launch line of a server that cannot be listed: `assay lock --launch-only NAME`.",
        ),
    ];
    lines.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| line).collect()
}
