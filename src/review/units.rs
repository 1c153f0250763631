//! Which unit a finding belongs to, and a reply split among the units of its packet.

use super::gate::Gate;
use super::locate;
use super::reply::{Quote, Reading};
use crate::change::{Anchor, LineRange, RepoPath, Side};
use crate::evidence::{Evidence, Unit};
use crate::finding::{Finding, UnitMark};

fn range_of(unit: &Unit, side: Side) -> Option<LineRange> {
    match side {
        Side::New => unit.range,
        Side::Old => unit.old_range,
    }
}

/// The smallest unit that holds some of these lines.
fn holding<'a>(
    evidence: &'a Evidence,
    path: &RepoPath,
    side: Side,
    range: LineRange,
) -> Option<&'a Unit> {
    let own = evidence.units.iter().filter(|unit| unit.path == *path);
    let placed = own.filter_map(|unit| Some((unit, range_of(unit, side)?)));
    let holders = placed.filter(|(_, own)| own.overlaps(range));
    holders.min_by_key(|(_, own)| own.len()).map(|(unit, _)| unit)
}

/// Marks the finding with its unit, and gives that unit.
pub fn mark<'a>(finding: &mut Finding, evidence: &'a Evidence) -> Option<&'a Unit> {
    let unit = holding(evidence, &finding.path, finding.side, finding.range)?;
    let text = &evidence.sources.snapshot.file(&finding.path)?.new;
    let anchor =
        unit.range.map_or_else(|| finding.anchor.clone(), |range| Anchor::new(text, range));
    finding.unit = Some(UnitMark { name: unit.name.clone(), anchor });
    Some(unit)
}

/// How far into its unit a finding starts.
pub fn offset(finding: &Finding, unit: &Unit) -> u32 {
    range_of(unit, finding.side).map_or(0, |range| finding.range.start.saturating_sub(range.start))
}

/// One reading for each of `units`. Hints into a unit's own file count from the unit's first line,
/// so that they hold when it moves.
pub fn split(reading: Reading, units: &[&Unit], gate: &Gate<'_>) -> Vec<Reading> {
    let part = Reading { summary: reading.summary, ..Reading::default() };
    let mut parts = vec![part; units.len()];
    let owner = |quote: &mut Quote| {
        let mut side = Side::New;
        if let Some((path, at)) = gate.place(quote) {
            (quote.path, quote.line, side) = (path.to_string(), at.range.start.into(), at.side);
        }
        let nearness = |index: &usize| {
            let range =
                range_of(units[*index], side).filter(|_| units[*index].path.as_str() == quote.path);
            range.map_or((u64::MAX, 0), |range| (locate::distance(range, quote.line), range.len()))
        };
        let index = (0..units.len()).min_by_key(nearness).unwrap_or(0);
        quote.line -= origin(units[index], quote);
        index
    };
    for mut candidate in reading.candidates {
        parts[owner(&mut candidate.at)].candidates.push(candidate);
    }
    for mut note in reading.notes {
        parts[owner(&mut note.at)].notes.push(note);
    }
    parts[0].malformed = reading.malformed;
    parts
}

/// The line from which a stored hint counts.
pub fn origin(unit: &Unit, quote: &Quote) -> i64 {
    let range = unit.range.or(unit.old_range).filter(|_| unit.path.as_str() == quote.path);
    range.map_or(0, |range| range.start.into())
}
