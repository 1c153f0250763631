//! The overview, rebuilt from the parts that are stored with each unit.

use super::reply::Reading;
use crate::finding::Overview;

const MOST_SUMMARIES: usize = 3;
const MOST_NOTES: usize = 5;

/// `readings` come in the order of their units, the riskiest first.
pub fn assemble<'a>(readings: impl Iterator<Item = &'a Reading>) -> Overview {
    let mut overview = Overview::default();
    let mut summaries: Vec<(&str, usize)> = Vec::new();
    for reading in readings {
        match summaries.iter_mut().find(|(summary, _)| *summary == reading.summary) {
            Some((_, units)) => *units += 1,
            None if reading.summary.is_empty() => {}
            None => summaries.push((&reading.summary, 1)),
        }
        for note in &reading.notes {
            let list = if note.is_strength { &mut overview.strengths } else { &mut overview.risks };
            if list.len() < MOST_NOTES && !list.contains(&note.at.note) {
                list.push(note.at.note.clone());
            }
        }
    }
    // The summary of one unit that was read again adds little to that of the whole change.
    summaries.sort_by_key(|&(_, units)| std::cmp::Reverse(units));
    let most = summaries.first().map_or(0, |&(_, units)| units);
    let large = summaries.iter().filter(|(_, units)| units * 2 >= most).take(MOST_SUMMARIES);
    overview.summary = large.map(|&(summary, _)| summary).collect::<Vec<_>>().join(" ");
    overview
}
