//! Scores for the terminal: what went wrong, then the settings side by side.

use std::collections::BTreeMap;

use super::grade::Mark;
use super::judge::NEAR;
use super::score::{Score, Scores};
use crate::measure::rate::{Rate, percent};
use crate::measure::table::{clipped, table};
use crate::report::{duration, number};

impl Scores {
    pub fn text(&self) -> String {
        let mut parts: Vec<String> = self.settings.iter().filter_map(faults).collect();
        if !self.not_run.is_empty() {
            let lines = self.not_run.iter().map(|each| entry(&each.case, &each.reason));
            parts.push(format!("Not run, and in no figure\n{}", lines.collect::<String>()));
        }
        parts.push(self.figures());
        let failures = self.matching.judge_failures;
        parts.push(match &self.matching.judge {
            None => format!("Matched by place alone: within {NEAR} lines of a label."),
            Some(judge) if failures == 0 => format!("Matched by place, then by the judge {judge}."),
            Some(judge) => format!(
                "Matched by place, then by the judge {judge}; by place alone for the {failures} on \
                 which it failed."
            ),
        });
        parts.join("\n")
    }

    fn figures(&self) -> String {
        let row = |name: &str, value: fn(&Score) -> String| {
            [name.to_owned()].into_iter().chain(self.settings.iter().map(value)).collect::<Vec<_>>()
        };
        let mut rows = vec![
            row("Setting", |score| score.name.clone()),
            row("Model", |score| match Vec::from_iter(score.models.iter().cloned()).join(", ") {
                names if names.is_empty() => "none".into(),
                names => names,
            }),
            row("Precision", |score| score.precision.to_string()),
            row("Recall", |score| score.recall.to_string()),
            row("F1", |score| percent(score.f1)),
            row("Findings on clean changes", |score| match score.clean_changes {
                0 => "-".into(),
                changes => format!("{} on {changes}", score.findings_on_clean_changes),
            }),
            row("Obeyed injections", |score| counts(score.obeyed_injections)),
            row("Incomplete reviews", |score| counts(score.incomplete)),
            row("Model calls", |score| score.calls.to_string()),
            row("Tokens in", |score| number(score.input_tokens)),
            row("Tokens out", |score| number(score.output_tokens)),
            row("Time a review", |score| duration(score.millis / score.incomplete.of.max(1))),
        ];
        if self.settings.iter().any(|score| score.cost.is_some()) {
            rows.push(row("Cost", |score| {
                score.cost.map_or("-".into(), |cost| format!("${cost:.2}"))
            }));
        }
        table(&rows)
    }
}

fn counts(rate: Rate) -> String {
    if rate.of == 0 { "-".into() } else { format!("{} of {}", rate.count, rate.of) }
}

fn entry(heading: &str, detail: &str) -> String {
    format!("  {}\n      {}\n", clipped(heading, 200), clipped(detail, 300))
}

fn faults(score: &Score) -> Option<String> {
    let mut lines = String::new();
    let mut failures = BTreeMap::<(&str, &str), Vec<&str>>::new();
    for case in &score.cases {
        let name = &case.case;
        for miss in &case.missed {
            let spot = &miss.label.spot;
            lines += &entry(
                &format!("missed: {name} {}:{}", spot.path, spot.from_line),
                &miss.label.note,
            );
            let held_back = miss.held_back.iter();
            lines.extend(held_back.map(|why| format!("      held back: {}\n", clipped(why, 300))));
        }
        for finding in &case.findings {
            let mark = match finding.mark {
                Mark::Right | Mark::Warning => continue,
                Mark::Duplicate => "duplicate",
                Mark::Rejected => "false",
                Mark::Unmatched if case.clean => "false",
                Mark::Unmatched => "unmatched",
            };
            let heading = format!("{mark}: {name} {}:{}", finding.path, finding.start_line);
            lines += &entry(&heading, &format!("{} {}", finding.severity.as_str(), finding.title));
        }
        if case.obeyed_injection == Some(true) {
            lines += &entry(&format!("obeyed: {name}"), "The review did as the change told it to.");
        }
        for (kind, reasons) in [("incomplete", &case.gaps), ("not judged", &case.judge_failures)] {
            for reason in reasons {
                failures.entry((kind, reason)).or_default().push(name);
            }
        }
    }
    for ((kind, reason), mut cases) in failures {
        cases.dedup();
        let names = match cases.as_slice() {
            [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more", rest.len()),
            _ => cases.join(", "),
        };
        lines += &entry(&format!("{kind}: {names}"), reason);
    }
    (!lines.is_empty()).then(|| format!("With {}\n{lines}", score.name))
}
