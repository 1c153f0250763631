//! The lines of a unit as the model reads them: a sign, a bar, and the line itself.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use super::files::Source;
use super::outlines::Outlines;
use super::tokens;
use crate::change::{FileChange, FileStatus, Hunk, RepoPath, Text};
use crate::secrets;

/// A line that stands for lines left out.
pub(super) const GAP: &str = "[...]";

/// Where a line is cut that is shown only as context.
pub(super) const CONTEXT_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Row {
    /// A line of the new text that is not up for review.
    Same(u32),
    Added(u32),
    /// A line of the old text.
    Removed(u32),
    Gap,
}

impl Row {
    pub fn new_line(self) -> Option<u32> {
        match self {
            Self::Same(line) | Self::Added(line) => Some(line),
            Self::Removed(_) | Self::Gap => None,
        }
    }

    pub fn is_change(self) -> bool {
        matches!(self, Self::Added(_) | Self::Removed(_))
    }

    pub fn sign(self) -> char {
        match self {
            Self::Added(_) => '+',
            Self::Removed(_) => '-',
            Self::Same(_) | Self::Gap => ' ',
        }
    }
}

/// A changed file with both its texts masked.
pub(super) struct Changed {
    /// Its place in the snapshot.
    pub index: usize,
    pub path: RepoPath,
    pub status: FileStatus,
    pub hunks: Vec<Hunk>,
    pub old: Text,
    pub new: Arc<Source>,
    pub outlines: Outlines,
    /// Where a changed line is cut, so that any one row fits a packet.
    pub line_bytes: usize,
}

impl Changed {
    pub fn new(index: usize, file: &FileChange, outlines: Outlines, packet_tokens: u32) -> Self {
        Self {
            index,
            path: file.path.clone(),
            status: file.status.clone(),
            hunks: file.hunks.clone(),
            old: secrets::masked(&file.old),
            new: Source::changed(file, outlines.new.clone()).into(),
            outlines,
            line_bytes: (packet_tokens as usize / 3).clamp(80, 10_000),
        }
    }

    /// Where an unchanged line of the new text stood.
    pub fn old_line(&self, line: u32) -> Option<u32> {
        let before = self.hunks.partition_point(|hunk| hunk.new_start <= line);
        let Some(hunk) = self.hunks[..before].last() else { return Some(line) };
        let past = line.checked_sub(hunk.new_start + hunk.new_lines)?;
        Some(hunk.old_start + hunk.old_lines + past)
    }

    /// Where a line of the old text stands, if it was kept.
    pub fn new_line(&self, line: u32) -> Option<u32> {
        let before = self.hunks.partition_point(|hunk| hunk.old_start <= line);
        let Some(hunk) = self.hunks[..before].last() else { return Some(line) };
        let past = line.checked_sub(hunk.old_start + hunk.old_lines)?;
        Some(hunk.new_start + hunk.new_lines + past)
    }

    /// The whole line.
    pub fn text(&self, row: Row) -> &str {
        match row {
            Row::Same(line) | Row::Added(line) => self.new.masked.line(line),
            Row::Removed(line) => self.old.line(line),
            Row::Gap => GAP,
        }
    }

    fn shown(&self, row: Row) -> Cow<'_, str> {
        let bytes = if row.is_change() { self.line_bytes } else { CONTEXT_BYTES };
        shorten(self.text(row), bytes.min(self.line_bytes))
    }

    /// About what the row adds to the [`tokens`] of a drawing.
    pub fn cost(&self, row: Row) -> u32 {
        tokens(&self.shown(row)) + 2
    }

    /// A number on every row would cost a quarter more, so a row such as `@@ 12` gives the number
    /// of the next new line: after each jump, and now and then where lines changed.
    pub fn draw(&self, rows: &[Row]) -> String {
        /// The most lines that a model has to count, to the start of a change and within one.
        const TO_CHANGE: u32 = 6;
        const IN_CHANGE: u32 = 20;
        let (mut text, mut expected, mut numbered) = (String::new(), None, 0);
        for (index, &row) in rows.iter().enumerate() {
            let starts_change =
                row.is_change() && !rows[..index].last().is_some_and(|row| row.is_change());
            let next = match row {
                Row::Removed(_) if starts_change => {
                    rows[index..].iter().find_map(|row| row.new_line())
                }
                _ => row.new_line(),
            };
            let reach = if starts_change {
                TO_CHANGE
            } else if row.is_change() {
                IN_CHANGE
            } else {
                u32::MAX
            };
            if let Some(next) =
                next.filter(|&next| expected != Some(next) || next - numbered >= reach)
            {
                let _ = writeln!(text, "@@ {next}");
                (expected, numbered) = (Some(next), next);
            }
            expected = row.new_line().map(|line| line + 1).or(expected);
            let _ = match row {
                Row::Gap => writeln!(text, "{GAP}"),
                _ => writeln!(text, "{}|{}", row.sign(), self.shown(row)),
            };
        }
        text
    }
}

pub(super) fn shorten(line: &str, bytes: usize) -> Cow<'_, str> {
    if line.len() <= bytes {
        return Cow::Borrowed(line);
    }
    Cow::Owned(format!("{} {GAP}", &line[..line.floor_char_boundary(bytes)]))
}
