//! Suggested edits.

use serde::{Deserialize, Serialize};

use crate::change::{Anchor, LineRange, RepoPath, Text};

/// Edits that belong together: all are applied, or none. They do not overlap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub edits: Vec<Edit>,
}

/// Whole lines that take the place of other whole lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: RepoPath,
    pub anchor: Anchor,
    /// The lines as they were reviewed, without their ends. Never empty.
    pub old: Vec<String>,
    /// Without their ends; empty to delete.
    pub new: Vec<String>,
}

impl Edit {
    /// The lines to replace in `text`, or `None` if they no longer read as they did.
    pub fn place(&self, text: &Text) -> Option<LineRange> {
        let range = self.anchor.place(text).intact()?;
        (range.start..=range.end).map(|line| text.line(line)).eq(&self.old).then_some(range)
    }
}

impl Fix {
    /// The files that it edits, each once.
    pub fn paths(&self) -> Vec<&RepoPath> {
        let mut paths: Vec<_> = self.edits.iter().map(|edit| &edit.path).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// `content` of `path` with this fix's edits made, keeping its line ends and whether it has a
    /// final one. `None` if some of the lines no longer read as they did.
    pub fn apply(&self, path: &RepoPath, content: &str) -> Option<String> {
        let text = Text::new(content);
        let edits = self.edits.iter().filter(|edit| edit.path == *path);
        let mut placed: Vec<_> =
            edits.map(|edit| Some((edit.place(&text)?, edit))).collect::<Option<_>>()?;
        placed.sort_by_key(|(range, _)| std::cmp::Reverse(*range));
        if placed.windows(2).any(|pair| pair[0].0.overlaps(pair[1].0)) {
            return None;
        }
        let mut lines: Vec<String> = content.split_inclusive('\n').map(str::to_owned).collect();
        for (range, edit) in placed {
            let replaced = range.start as usize - 1..range.end as usize;
            let nearest_end = lines[..=replaced.start].iter().rfind(|line| line.ends_with('\n'));
            let is_crlf = nearest_end.is_some_and(|line| line.ends_with("\r\n"));
            let end = if is_crlf { "\r\n" } else { "\n" };
            lines.splice(replaced, edit.new.iter().map(|line| format!("{line}{end}")));
        }
        let mut result = lines.concat();
        if !content.ends_with('\n') && result.ends_with('\n') {
            result.truncate(result.len() - if result.ends_with("\r\n") { 2 } else { 1 });
        }
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn applying_changes_only_its_own_lines_and_keeps_line_ends() {
        let path = RepoPath::new("a").unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut lines: Vec<String> = (0..random.usize(2..9)).map(|n| format!("l{n}")).collect();
            let end = ["\n", "\r\n"][random.usize(..2)];
            let last = [end, ""][random.usize(..2)];
            let content = lines.join(end) + last;
            let index = random.usize(..lines.len());
            let new: Vec<String> = (0..random.usize(..3)).map(|n| format!("new{n}")).collect();
            let anchor = Anchor::new(&Text::new(&content), LineRange::line(index as u32 + 1));
            let old = lines.splice(index..=index, new.clone()).collect();
            let fix = Fix { edits: vec![Edit { path: path.clone(), anchor, old, new }] };
            let fixed = fix.apply(&path, &content).unwrap();
            assert_eq!(fixed, lines.join(end) + last);
            assert_eq!(fix.apply(&path, &fixed), None);
        }
    }
}
