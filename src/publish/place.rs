//! Where a finding stands on the pull request's head, and whether a forge takes a comment there.

use super::Head;
use crate::change::{Anchor, FileChange, Hunk, LineRange, Side, Text};
use crate::finding::{Finding, Fix};
use crate::forge::{DiffLine, Inline, LineKind};
use crate::secrets;

/// The unchanged lines that every forge shows on each side of a change.
const CONTEXT: u32 = 3;

/// A finding whose unit reads on the head as it was reviewed.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    /// On the finding's side.
    pub range: LineRange,
    /// In the new text.
    pub unit: LineRange,
}

pub fn reads_the_same(finding: &Finding, text: &Text) -> bool {
    in_new_text(finding, text).is_some()
}

/// The places of the finding's anchor and of its unit.
fn in_new_text(finding: &Finding, text: &Text) -> Option<Located> {
    let place = |anchor: &Anchor| {
        // An anchor in a deleted file holds no line, and so matches only a text with none.
        if anchor.reads_as::<&str>([]) {
            return text.as_str().is_empty().then_some(anchor.range);
        }
        anchor.place(text).intact()
    };
    let Some(mark) = &finding.unit else {
        return place(&finding.anchor).map(|range| Located { range, unit: range });
    };
    let unit = place(&mark.anchor)?;
    let range = (finding.anchor.range.start.checked_sub(mark.anchor.range.start))
        .map(|offset| finding.anchor.range.moved_to(unit.start + offset))
        .filter(|range| finding.anchor.reads_as(text.slice(*range).split_terminator('\n')));
    Some(Located { range: range.or_else(|| place(&finding.anchor))?, unit })
}

pub fn locate(finding: &Finding, head: &Head) -> Option<Located> {
    let located = in_new_text(finding, &head.text(&finding.path))?;
    if finding.side == Side::New {
        return Some(located);
    }
    // The review's base need not be the pull request's, so removed lines are found by their text.
    let file = head.file(&finding.path)?;
    let first = finding.code.lines().next().unwrap_or_default();
    let range = (1..=file.old.line_count())
        .filter(|line| first.contains(secrets::MASK) || file.old.line(*line) == first)
        .map(|line| finding.range.moved_to(line))
        .filter(|range| file.touches(Side::Old, *range) || !finding.in_diff)
        .filter(|range| {
            secrets::mask(file.old.slice(*range)).trim_end_matches('\n')
                == finding.code.trim_end_matches('\n')
        })
        .min_by_key(|range| {
            let distance = file.new_line_of(range.start).abs_diff(located.range.start);
            (distance, range.start.abs_diff(finding.range.start))
        })?;
    Some(Located { range, ..located })
}

/// Whether the lines were changed, or stand on both sides of removed ones.
pub fn is_on_change(file: &FileChange, side: Side, range: LineRange) -> bool {
    let spans = |hunk: &Hunk| range.start < hunk.new_start && hunk.new_start <= range.end;
    file.touches(side, range) || side == Side::New && file.hunks.iter().any(spans)
}

/// Whether the head reads as it would with the fix applied.
pub fn is_applied(fix: &Fix, head: &Head) -> bool {
    fix.edits.iter().all(|edit| {
        let text = head.text(&edit.path);
        let start = edit.anchor.place(&text).range().start;
        let reach = edit.new.len() as u32;
        let holds_new =
            |start: u32| (start..start + reach).map(|line| text.line(line)).eq(&edit.new);
        let keeps_old = edit.new.windows(edit.old.len().max(1)).any(|run| run == edit.old);
        !edit.new.is_empty()
            && (keeps_old || edit.place(&text).is_none())
            && (start.saturating_sub(reach).max(1)..=start + reach).any(holds_new)
    })
}

/// A comment with no body yet, if the lines lie within one hunk as forges show them.
pub fn inline(file: &FileChange, side: Side, range: LineRange) -> Option<Inline> {
    let text = file.text(side);
    let mut shown: Vec<LineRange> = Vec::new();
    for hunk in &file.hunks {
        let (start, count) = match side {
            Side::New => (hunk.new_start, hunk.new_lines),
            Side::Old => (hunk.old_start, hunk.old_lines),
        };
        let end = ((start + count).saturating_sub(1) + CONTEXT).min(text.line_count());
        let start = start.saturating_sub(CONTEXT).max(1);
        match shown.last_mut() {
            Some(last) if start <= last.end + 1 => last.end = end,
            _ => shown.push(LineRange { start, end }),
        }
    }
    shown.iter().find(|hunk| hunk.contains(range.start) && hunk.contains(range.end))?;
    let mut lines = (range.start..=range.end).map(|line| diff_line(file, side, line));
    // On the old side, some forges take removed lines only.
    let is_allowed = |line: &DiffLine| side == Side::New || line.kind == LineKind::Removed;
    let first = lines.find(is_allowed)?;
    let last = lines.rfind(is_allowed).unwrap_or(first);
    let last_line = text.line(if side == Side::New { last.new } else { last.old });
    Some(Inline {
        path: file.path.clone(),
        old_path: file.old_path().clone(),
        side,
        first,
        last,
        last_length: last_line.encode_utf16().count() as u32,
        body: String::new(),
    })
}

fn diff_line(file: &FileChange, side: Side, line: u32) -> DiffLine {
    let hunks = file.hunks.iter().map(|hunk| {
        let (old, new) = ((hunk.old_start, hunk.old_lines), (hunk.new_start, hunk.new_lines));
        if side == Side::New { (new, old) } else { (old, new) }
    });
    let (is_changed, other) = match hunks.rev().find(|((start, _), _)| *start <= line) {
        None => (false, line),
        // A diff lists a hunk's removed lines before its added ones.
        Some(((start, count), (other, others))) if line < start + count => {
            (true, if side == Side::New { other + others } else { other })
        }
        Some(((start, count), (other, others))) => (false, other + others + (line - start - count)),
    };
    let is_alone = file.old.as_str().is_empty() || file.new.as_str().is_empty();
    let other = if is_alone { 0 } else { other };
    let (changed, old, new) = match side {
        Side::New => (LineKind::Added, other, line),
        Side::Old => (LineKind::Removed, line, other),
    };
    DiffLine { kind: if is_changed { changed } else { LineKind::Context }, old, new }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{FileStatus, RepoPath};
    use crate::fuzz::fuzz;

    #[test]
    fn a_comment_is_placed_only_within_a_hunk_that_git_shows() {
        let path = RepoPath::new("a").unwrap();
        fuzz(1000, |random| {
            let mut side = |mark: &str| -> Text {
                let line = |number| match random.u8(..14) {
                    0 => String::new(),
                    1 => format!("{mark} {number}\n"),
                    _ => format!("line {number}\n"),
                };
                Text::new(&(0..30).map(line).collect::<String>())
            };
            let (old, new) = (side("old"), side("new"));
            let (before, after) = (old.as_str().as_bytes(), new.as_str().as_bytes());
            let patch = similar::TextDiff::from_lines(old.as_str(), new.as_str()).grouped_ops(3);
            let start = random.u32(1..32);
            let range = LineRange::new(start, start + random.u32(..9));
            let is_shown = before != after
                && patch.iter().any(|hunk| {
                    let (first, last) = (hunk[0].new_range(), hunk[hunk.len() - 1].new_range());
                    first.start < range.start as usize && range.end as usize <= last.end
                });
            let hunks = crate::git::hunks(&old, &new);
            let file = FileChange {
                path: path.clone(),
                status: FileStatus::Modified,
                old,
                new,
                hunks,
                skip: None,
            };
            let placed = inline(&file, Side::New, range);
            assert_eq!(placed.is_some(), is_shown, "{range:?} in {file:?}");
            for line in placed.into_iter().flat_map(|placed| [placed.first, placed.last]) {
                let is_same = file.old.line(line.old) == file.new.line(line.new);
                assert_eq!(is_same, line.kind == LineKind::Context);
            }
        });
    }
}
