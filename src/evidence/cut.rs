//! Cutting a huge unit, at statement boundaries, into the parts that hold its changes.

use std::ops::Range;

use super::rows::Row;
use super::units::{Shape, heading};
use crate::change::LineRange;
use crate::syntax::{Item, ItemKind, Outline};

/// A unit of more tokens than this is shown only around its changes.
const HUGE: u32 = 2_500;
/// The same for a table or other value, whose distant rows say little about a change.
const HUGE_VALUE: u32 = 600;
/// How many rows stay above and below a change, at least and as a rule at most.
const ABOVE: Range<usize> = 10..30;
const BELOW: Range<usize> = 6..20;

/// The unit itself, or its parts. Each leaves most of a packet to its evidence.
pub(super) fn fit(shape: Shape, packet_tokens: u32) -> Vec<Shape> {
    let most = packet_tokens / 3;
    let costs: Vec<u32> = shape.rows.iter().map(|&row| shape.file.cost(row)).collect();
    let is_value = |item: &Item| item.kind == ItemKind::Variable && item.parameters.is_none();
    let huge = if shape.item.as_ref().is_some_and(is_value) { HUGE_VALUE } else { HUGE };
    if costs.iter().sum::<u32>() <= most.min(huge) {
        return vec![shape];
    }
    let cutter = Cutter::new(&shape);
    let windows = cutter.windows().into_iter();
    let parts: Vec<_> = windows.flat_map(|window| cutter.split(window, &costs, most)).collect();
    if matches!(&parts[..], [only] if only.len() == shape.rows.len()) {
        return vec![shape];
    }
    let has_change = |part: &Range<usize>| shape.rows[part.clone()].iter().any(|r| r.is_change());
    parts.into_iter().filter(has_change).map(|part| cutter.part(part)).collect()
}

struct Cutter<'a> {
    shape: &'a Shape,
    /// For each row, the depth of the statement that starts on it.
    depths: Vec<Option<u32>>,
}

impl<'a> Cutter<'a> {
    fn new(shape: &'a Shape) -> Self {
        let starts = |outline: Option<&Outline>, range: Option<LineRange>| {
            outline.zip(range).map(|(own, range)| own.statement_starts(range)).unwrap_or_default()
        };
        let new = starts(shape.file.new.outline(), shape.range);
        let removed = shape.old_range.filter(|_| shape.range.is_none());
        let old = starts(shape.file.outlines.old.as_deref(), removed);
        let depth = |starts: &[(u32, u32)], line| {
            starts.binary_search_by_key(&line, |start| start.0).ok().map(|index| starts[index].1)
        };
        let depths = shape.rows.iter().map(|&row| match row {
            Row::Removed(line) => depth(&old, line),
            _ => depth(&new, row.new_line()?),
        });
        Self { shape, depths: depths.collect() }
    }

    /// The first of these rows on which one of the shallowest statements starts.
    fn boundary(&self, rows: impl Iterator<Item = usize>) -> Option<usize> {
        let starts = rows.filter_map(|row| Some((row, (*self.depths.get(row)?)?)));
        starts.min_by_key(|&(_, depth)| depth).map(|(row, _)| row)
    }

    fn windows(&self) -> Vec<Range<usize>> {
        let rows = &self.shape.rows;
        let mut windows: Vec<Range<usize>> = Vec::new();
        for index in (0..rows.len()).filter(|&index| rows[index].is_change()) {
            let above = (index.saturating_sub(ABOVE.end)..index.saturating_sub(ABOVE.start)).rev();
            let start = match index.checked_sub(ABOVE.end) {
                Some(_) => self.boundary(above).unwrap_or(index - ABOVE.start),
                None => 0,
            };
            let below = index + BELOW.start..index + BELOW.end;
            let end = if below.end < rows.len() {
                self.boundary(below.clone()).unwrap_or(below.start)
            } else {
                rows.len()
            };
            let mut window = start..end;
            while let Some(last) = windows.pop_if(|last| last.end + BELOW.start >= window.start) {
                window = last.start.min(window.start)..last.end.max(window.end);
            }
            windows.push(window);
        }
        windows
    }

    fn split(&self, window: Range<usize>, costs: &[u32], most: u32) -> Vec<Range<usize>> {
        let (mut parts, mut start) = (Vec::new(), window.start);
        while start < window.end {
            let mut spent = 0;
            let fitting = costs[start..window.end].iter().take_while(|&&cost| {
                spent += cost;
                spent <= most
            });
            let mut end = start + fitting.count().max(1);
            if end < window.end {
                end = self.boundary((start.midpoint(end) + 1..=end).rev()).unwrap_or(end);
            }
            parts.push(start..end);
            start = end;
        }
        parts
    }

    /// These rows, under the item's signature and the heads of the statements around them.
    fn part(&self, part: Range<usize>) -> Shape {
        const MOST_HEADS: usize = 6;
        let Self { shape, depths } = self;
        let mut rows = shape.rows[part.clone()].to_vec();
        let first = rows.iter().find_map(|row| row.new_line()).unwrap_or(0);
        let mut depth = depths[part.clone()].iter().flatten().next().copied().unwrap_or(0);
        let heads = (0..part.start).rev().filter_map(|row| {
            depth = depths[row].filter(|&own| own < depth)?;
            shape.rows[row].new_line()
        });
        let signature = shape.item.iter().map(|item| heading(item.signature, item.name_line, 12));
        let signature = signature.flat_map(|range| range.start..=range.end);
        let mut header = shape.header.clone();
        header.extend(signature.chain(heads.take(MOST_HEADS)).filter(|&line| line < first));
        header.sort_unstable();
        header.dedup();
        rows.extend((part.end < shape.rows.len()).then_some(Row::Gap));
        let (file, name, item) = (shape.file.clone(), shape.name.clone(), shape.item.clone());
        let part = Shape { file, name, item, header, rows: Vec::new(), is_part: true, ..**shape };
        part.with_rows(rows, shape.range.is_none())
    }
}
