//! Past findings as labelled records, which `stats` writes and `eval` reads.

use serde::{Deserialize, Serialize};

use crate::change::{RepoPath, Side};
use crate::finding::{Kind, Outcome, Severity};
use crate::store::Known;

/// What the user's response says of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Valid,
    FalsePositive,
    Unknown,
}

impl Judgement {
    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Applied | Outcome::FixedByHand => Self::Valid,
            Outcome::Dismissed { reason } if is_wont_fix(reason) => Self::Valid,
            Outcome::Dismissed { .. } | Outcome::ResolvedUnchanged => Self::FalsePositive,
            Outcome::Ignored | Outcome::Replied => Self::Unknown,
        }
    }
}

fn is_wont_fix(reason: &str) -> bool {
    let letters: String = reason.chars().filter(char::is_ascii_alphabetic).collect();
    letters.to_ascii_lowercase().starts_with("wontfix")
}

#[derive(Clone, Debug, Serialize)]
pub struct Record<'a> {
    repo: &'a str,
    id: &'a str,
    label: Judgement,
    #[serde(flatten)]
    outcome: &'a Outcome,
    first_seen: Option<String>,
    path: &'a RepoPath,
    start_line: u32,
    end_line: u32,
    side: Side,
    code: &'a str,
    kind: Kind,
    severity: Severity,
    category: &'a str,
    lens: &'a str,
    model: Option<&'a str>,
    title: &'a str,
    body: &'a str,
    trigger: &'a str,
}

impl<'a> Record<'a> {
    pub fn new(repo: &'a str, known: &'a Known) -> Self {
        let finding = &known.finding;
        let first_seen = jiff::Timestamp::from_second(known.first_seen);
        Self {
            repo,
            id: &finding.id,
            label: Judgement::of(&known.outcome),
            outcome: &known.outcome,
            first_seen: first_seen.ok().map(|time| time.to_string()),
            path: &finding.path,
            start_line: finding.range.start,
            end_line: finding.range.end,
            side: finding.side,
            code: &finding.code,
            kind: finding.kind,
            severity: finding.severity,
            category: &finding.category,
            lens: &finding.lens,
            model: finding.model.as_deref(),
            title: &finding.title,
            body: &finding.body,
            trigger: &finding.trigger,
        }
    }
}

/// `value` as one line of JSON that is safe to print.
pub fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(crate::report::json_text(value)?.lines().map(str::trim_start).collect())
}
