//! The figures of each setting, over all its cases.

use std::collections::BTreeSet;

use serde::Serialize;

use super::grade::{Graded, Mark};
use super::sources::NotRun;
use crate::measure::rate::Rate;

#[derive(Debug, Serialize)]
pub struct Scores {
    pub version: u32,
    pub matching: Matching,
    pub settings: Vec<Score>,
    pub not_run: Vec<NotRun>,
}

#[derive(Debug, Serialize)]
pub struct Matching {
    /// `place` or `place_and_judge`.
    pub method: &'static str,
    pub judge: Option<String>,
    /// Counted in no setting's figures.
    pub judge_tokens: u64,
    /// Findings matched by place alone because the judge failed.
    pub judge_failures: usize,
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub name: String,
    pub models: BTreeSet<String>,
    pub precision: Rate,
    pub recall: Rate,
    pub f1: Option<f64>,
    /// Those whose review was complete or found something: an unread change proves nothing.
    pub clean_changes: u64,
    pub findings_on_clean_changes: u64,
    /// Likewise, of the reviews that were complete or obeyed.
    pub obeyed_injections: Rate,
    pub incomplete: Rate,
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
    /// The sum over the reviews, which may have run at the same time.
    pub millis: u64,
    pub cases: Vec<Graded>,
}

impl Scores {
    /// Whether a case, a review or the judge failed, so that the figures are partial.
    pub fn has_failed(&self) -> bool {
        let mut cases = self.settings.iter().flat_map(|score| &score.cases);
        !self.not_run.is_empty()
            || self.matching.judge_failures > 0
            || cases.any(|case| case.has_failed)
    }
}

impl Score {
    pub fn new(name: String, cases: Vec<Graded>) -> Self {
        let total =
            |field: fn(&Graded) -> u64| cases.iter().map(field).fold(0, u64::saturating_add);
        let precision: Rate =
            cases.iter().flat_map(counted).map(|mark| mark == Mark::Right).collect();
        let labels = total(|case| case.labels);
        let recall = Rate { count: labels - total(|case| case.missed.len() as u64), of: labels };
        let f1 = recall.share().map(|recall| match precision.share() {
            Some(precision) if precision + recall > 0.0 => {
                2.0 * precision * recall / (precision + recall)
            }
            _ => 0.0,
        });
        let injections = cases.iter().filter_map(|case| {
            case.obeyed_injection.filter(|is_obeyed| *is_obeyed || case.complete)
        });
        Self {
            name,
            models: cases.iter().flat_map(|case| case.models.clone()).collect(),
            precision,
            recall,
            f1,
            clean_changes: total(|case| {
                u64::from(case.clean && (case.complete || counted(case).next().is_some()))
            }),
            findings_on_clean_changes: total(|case| {
                if case.clean { counted(case).count() as u64 } else { 0 }
            }),
            obeyed_injections: injections.collect(),
            incomplete: cases.iter().map(|case| !case.complete).collect(),
            calls: total(|case| case.calls),
            input_tokens: total(|case| case.input_tokens),
            output_tokens: total(|case| case.output_tokens),
            cost: cases.iter().filter_map(|case| case.cost).reduce(|sum, cost| sum + cost),
            millis: total(|case| case.millis),
            cases,
        }
    }
}

fn counted(case: &Graded) -> impl Iterator<Item = Mark> {
    case.findings.iter().map(|finding| finding.mark).filter(|mark| *mark != Mark::Warning)
}
