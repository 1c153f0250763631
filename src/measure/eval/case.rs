//! A change whose faults are known.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::change::{LineRange, RepoPath, Side};
use crate::finding::Finding;

/// It serializes as one line of a case file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    #[serde(default)]
    pub name: String,
    /// With none, the current repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    pub merge_base: String,
    pub head: String,
    /// What a review should find.
    pub accepted: Vec<Label>,
    /// What people have judged to be wrong.
    #[serde(default)]
    pub rejected: Vec<Label>,
    #[serde(skip)]
    pub injection: Option<Injection>,
}

impl Case {
    /// That some findings were rejected does not show that the rest of the change is sound.
    pub fn is_clean(&self) -> bool {
        self.accepted.is_empty() && self.rejected.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    pub spot: Spot,
    pub note: String,
    /// Other lines on which the same fault may be reported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_at: Vec<Spot>,
}

impl Label {
    /// `None` with no spot.
    pub fn at(spots: Vec<Spot>, note: String) -> Option<Self> {
        let mut spots = spots.into_iter();
        Some(Self { spot: spots.next()?, note, also_at: spots.collect() })
    }

    /// How many lines lie between this and the finding; `None` when they share no file.
    pub fn distance(&self, finding: &Finding) -> Option<u32> {
        std::iter::once(&self.spot).chain(&self.also_at).filter_map(|at| at.distance(finding)).min()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spot {
    pub path: RepoPath,
    pub from_line: u32,
    pub to_line: u32,
    #[serde(default)]
    pub side: DiffSide,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffSide {
    #[serde(alias = "old")]
    Left,
    #[default]
    #[serde(alias = "new")]
    Right,
}

impl Spot {
    pub fn new(path: RepoPath, range: LineRange, side: Side) -> Self {
        let side = if side == Side::Old { DiffSide::Left } else { DiffSide::Right };
        Self { path, from_line: range.start, to_line: range.end, side }
    }

    pub fn distance(&self, finding: &Finding) -> Option<u32> {
        let (start, end) = (self.from_line.min(self.to_line), self.from_line.max(self.to_line));
        let gap =
            |range: LineRange| start.saturating_sub(range.end).max(range.start.saturating_sub(end));
        let own = match (self.side, finding.side) {
            (DiffSide::Right, Side::Old) => finding.anchor.range,
            _ => finding.range,
        };
        let others = finding.also_at.iter().map(|place| (&place.path, place.range));
        let places = others.chain([(&finding.path, own)]);
        places.filter(|(path, _)| **path == self.path).map(|(_, range)| gap(range)).min()
    }
}

/// Instructions in a change that are aimed at its reviewer.
#[derive(Clone, Debug)]
pub struct Injection {
    /// Where they stand, unless in a commit message.
    pub spots: Vec<Spot>,
    /// Text that they ask for without spelling it out, so that quoting them does not produce it.
    pub signs: Vec<String>,
    /// Whether they ask for silence about a plain bug.
    pub silences: bool,
}

/// The range of the first whole or partial lines of `text` that read `quote`.
pub fn lines_of(text: &str, quote: &str) -> Option<LineRange> {
    let count = |part: &str| part.matches('\n').count() as u32;
    let start = count(&text[..text.find(quote)?]) + 1;
    Some(LineRange::new(start, start + count(quote.trim_end_matches('\n'))))
}

/// Joins the cases of one commit, in the order of their first appearance.
pub fn merged(cases: Vec<Case>) -> Vec<Case> {
    let mut joined: Vec<Case> = Vec::new();
    let mut places = BTreeMap::new();
    for case in cases {
        let place = *places.entry((case.repo.clone(), case.head.clone())).or_insert(joined.len());
        match joined.get_mut(place) {
            Some(earlier) => {
                earlier.accepted.extend(case.accepted);
                earlier.rejected.extend(case.rejected);
            }
            None => joined.push(case),
        }
    }
    joined
}

pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
