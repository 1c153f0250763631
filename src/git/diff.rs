//! The hunks between two texts.

use git2::{DiffOptions, Patch};

use crate::change::{Hunk, Text};

/// The hunks that git, and so a forge, finds between two texts.
pub fn hunks(old: &Text, new: &Text) -> Vec<Hunk> {
    if old == new {
        return Vec::new();
    }
    let (old_lines, new_lines) = (old.line_count(), new.line_count());
    let whole = vec![Hunk { old_start: 1, old_lines, new_start: 1, new_lines }];
    if old_lines == 0 || new_lines == 0 { whole } else { compare(old, new).unwrap_or(whole) }
}

fn compare(old: &Text, new: &Text) -> Result<Vec<Hunk>, git2::Error> {
    let mut options = DiffOptions::new();
    options.context_lines(0).interhunk_lines(0).indent_heuristic(true).force_text(true);
    let (old, new) = (old.as_str().as_bytes(), new.as_str().as_bytes());
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let hunk = |index| {
        let (hunk, _) = patch.hunk(index)?;
        let (old_lines, new_lines) = (hunk.old_lines(), hunk.new_lines());
        let old_start = hunk.old_start() + u32::from(old_lines == 0);
        let new_start = hunk.new_start() + u32::from(new_lines == 0);
        Ok(Hunk { old_start, old_lines, new_start, new_lines })
    };
    (0..patch.num_hunks()).map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::Side;

    #[test]
    fn the_hunks_turn_the_old_text_into_the_new() {
        let mut random = fastrand::Rng::with_seed(4);
        let choices = ["a\n", "b\n", "}\n", "\n", "@@ -1 +1 @@\n", "--- a/x\n", "c\rd\n"];
        for _ in 0..500 {
            let mut text = || {
                let lines = (0..random.usize(..12)).map(|_| choices[random.usize(..choices.len())]);
                Text::new(&lines.collect::<String>())
            };
            let (old, new) = (text(), text());
            let mut lines: Vec<&str> = old.lines().collect();
            for hunk in hunks(&old, &new) {
                let added = hunk.range(Side::New).map_or("", |range| new.slice(range));
                let start = hunk.new_start as usize - 1;
                assert_eq!(lines.get(start).copied().unwrap_or_default(), old.line(hunk.old_start));
                lines.splice(start..start + hunk.old_lines as usize, added.split_terminator('\n'));
            }
            assert_eq!(lines, new.lines().collect::<Vec<_>>());
        }
    }
}
