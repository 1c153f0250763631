//! Turning a model's replacement into an edit that can be trusted, or saying why it cannot be.

use super::locate::squeeze;
use crate::change::{Anchor, FileChange, LineRange, RepoPath, Text};
use crate::finding::{Edit, Fix};
use crate::{secrets, syntax};

/// Why a fix is not offered. Completes "No fix: …".
pub type Withheld = &'static str;

/// The edit that puts `replacement` in the place of `quote`, which was found on `range`.
pub fn edit(
    path: &RepoPath,
    text: &Text,
    range: LineRange,
    quote: &str,
    replacement: &str,
) -> Result<Edit, Withheld> {
    let old = lines_of(text.slice(range));
    let mut new = lines_of(without_fence(replacement, text));
    if squeeze(quote) != squeeze(&secrets::mask(text.slice(range))) {
        // Only a part of the line was quoted, or it came with a margin.
        let part = quote.trim();
        match (&old[..], &new[..]) {
            ([line], [only])
                if line.matches(part).count() == 1 && !rewrites_all(line, part, only) =>
            {
                new = vec![line.replacen(part, only.trim(), 1)];
            }
            _ => return Err("the quote did not match whole lines"),
        }
    }
    let new = without_neighbours(reindent(new, text, range, quote), text, range);
    finish(path, text, range, old, new)
}

/// The edit that puts `replacement` where the removed lines `range` were.
pub fn restoring(file: &FileChange, range: LineRange, replacement: &str) -> Result<Edit, Withheld> {
    let is_bare_removal = |hunk: &&crate::change::Hunk| {
        hunk.new_lines == 0
            && hunk.old_start <= range.start
            && range.end < hunk.old_start + hunk.old_lines
    };
    let hunk = file.hunks.iter().find(is_bare_removal).filter(|_| file.new.line_count() > 0);
    let gap = hunk.ok_or("other lines have taken the place of the quoted ones")?.new_start;
    let restored = reindent(lines_of(replacement), &file.old, range, "");
    let neighbour = gap.min(file.new.line_count());
    let old = vec![file.new.line(neighbour).to_owned()];
    let new = if neighbour == gap { [restored, old.clone()] } else { [old.clone(), restored] };
    finish(&file.path, &file.new, LineRange::line(neighbour), old, new.concat())
}

/// The edits as one fix, if they do not collide and leave every file parsing as well as before.
pub fn combine(
    edits: Vec<Edit>,
    read: impl Fn(&RepoPath) -> Option<Text>,
) -> Result<Fix, Withheld> {
    let fix = Fix { edits };
    for path in fix.paths() {
        let text = read(path).ok_or("it edits a file that is not there")?;
        let fixed = fix.apply(path, text.as_str()).ok_or("its edits overlap")?;
        if syntax::breaks_parse(path, &text, &Text::new(&fixed)) {
            return Err("it would break the file's syntax");
        }
    }
    Ok(fix)
}

fn finish(
    path: &RepoPath,
    text: &Text,
    range: LineRange,
    old: Vec<String>,
    new: Vec<String>,
) -> Result<Edit, Withheld> {
    // Some secrets are known only by the lines around them.
    let masked = Text::new(&secrets::mask(text.as_str()));
    if masked.slice(range) != text.slice(range)
        || new.iter().any(|line| line.contains(secrets::MASK))
    {
        return Err("it would rewrite a line that holds a secret");
    }
    if old.iter().map(|line| line.trim_end()).eq(new.iter().map(|line| line.trim_end())) {
        return Err("it changes nothing");
    }
    let is_new = |line: &&String| !old.iter().any(|own| own.trim() == line.trim());
    if new.iter().filter(is_new).any(|line| is_placeholder(line)) {
        return Err("it holds a placeholder instead of code");
    }
    Ok(Edit { path: path.clone(), anchor: Anchor::new(text, range), old, new })
}

fn lines_of(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}

/// Whether `replacement` repeats what stands around `part`, and so is meant for the whole line.
fn rewrites_all(line: &str, part: &str, replacement: &str) -> bool {
    let (before, after) = line.split_once(part).unwrap_or_default();
    let (before, after, replacement) = (before.trim(), after.trim(), replacement.trim());
    !before.is_empty() && replacement.starts_with(before)
        || after.len() > 1 && replacement.ends_with(after)
}

fn without_fence<'a>(replacement: &'a str, file: &Text) -> &'a str {
    let fenced = replacement.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    match fenced.and_then(|rest| rest.split_once('\n')) {
        Some((_, code)) if !file.as_str().contains("```") => code,
        _ => replacement,
    }
}

fn is_placeholder(line: &str) -> bool {
    const PHRASES: [&str; 9] = [
        "rest unchanged",
        "rest of ",
        "existing code",
        "remains unchanged",
        "remain unchanged",
        "remains the same",
        "same as before",
        "code here",
        "omitted for",
    ];
    let line = line.trim().to_lowercase();
    let marks = ["//", "/*", "#", "<!--", "--", "...", "…"];
    let Some(start) = marks.iter().filter_map(|mark| line.find(mark)).min() else { return false };
    let remark = line[start..].trim_matches(['/', '*', '#', '<', '!', '-', '>', ' ']);
    let is_elision = ["...", "…"].iter().any(|dots| {
        remark.strip_prefix(dots).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    });
    start == 0 && (is_elision || remark == "unchanged")
        || PHRASES.iter().any(|phrase| remark.contains(phrase))
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn filled<Line: AsRef<str>>(lines: impl IntoIterator<Item = Line>) -> impl Iterator<Item = Line> {
    lines.into_iter().filter(|line| !line.as_ref().trim().is_empty())
}

/// The spaces that one level takes in these lines, judged by the steps between them.
fn step_of<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let widths: Vec<usize> = filled(lines).map(|line| indent_of(line).len()).collect();
    let steps = widths.windows(2).map(|pair| pair[1].saturating_sub(pair[0]));
    steps.filter(|&step| step > 1).min().unwrap_or(4).min(8)
}

/// Gives the lines the depth of those that they replace, and the file's kind of indentation.
fn reindent(new: Vec<String>, text: &Text, range: LineRange, quote: &str) -> Vec<String> {
    let old: Vec<&str> = filled(text.slice(range).lines()).collect();
    let (Some(old_first), Some(new_first)) = (old.first(), filled(&new).next()) else { return new };
    let indented =
        old.iter().copied().chain(text.lines()).find(|line| line.starts_with([' ', '\t']));
    let uses_tabs = indented.is_some_and(|line| line.starts_with('\t'));
    let step = step_of(if uses_tabs { new.join("\n") } else { text.as_str().into() }.lines());
    let width = |line: &str| -> usize {
        indent_of(line).chars().map(|c| if c == '\t' { step } else { 1 }).sum()
    };
    let (wanted, given) = (width(old_first), width(new_first));
    let quoted = filled(quote.lines()).next().map_or(wanted, width);
    let keeps_first_line = old_first.trim() == new_first.trim();
    let is_only_moved = old.iter().map(|line| line.trim()).eq(filled(&new).map(|line| line.trim()));
    let is_foreign = new_first.starts_with(if uses_tabs { ' ' } else { '\t' });
    // A replacement that stands at another depth than a faithful quote means to, unless it is flush left.
    let is_deliberate = quoted == wanted
        && !is_foreign
        && given > 0
        && (is_only_moved || !keeps_first_line && given.abs_diff(wanted) % step == 0);
    let shift = if is_deliberate { 0 } else { wanted as isize - given as isize };
    // Trimming the whole string takes the indentation of its first line alone.
    let rest_depth = filled(&new).skip(1).map(|line| width(line)).min();
    let opens_block = new_first.trim_end().ends_with([':', '{', '(', '[']);
    let old_depth = old.iter().map(|line| width(line)).min().unwrap_or(0);
    let only_first_was_trimmed = given == 0
        && rest_depth.is_some_and(|depth| {
            let closes =
                filled(&new).skip(1).any(|line| line.trim_start().starts_with(['}', ')', ']']));
            depth > 0 && depth >= old_depth + if opens_block && !closes { step } else { 0 }
        });
    let mut is_first = true;
    let place = |line: &String| {
        if line.trim().is_empty() {
            return String::new();
        }
        let stays = !std::mem::take(&mut is_first) && only_first_was_trimmed;
        let is_own_kind = !indent_of(line).contains(if uses_tabs { ' ' } else { '\t' });
        if (stays || shift == 0) && (is_own_kind || old.contains(&line.as_str())) {
            return line.clone();
        }
        let depth = width(line).saturating_add_signed(if stays { 0 } else { shift });
        let (tabs, spaces) = if uses_tabs { (depth / step, depth % step) } else { (0, depth) };
        format!("{}{}{}", "\t".repeat(tabs), " ".repeat(spaces), &line[indent_of(line).len()..])
    };
    new.iter().map(place).collect()
}

/// Drops the lines at either end that only repeat those around `range`.
fn without_neighbours(mut new: Vec<String>, text: &Text, range: LineRange) -> Vec<String> {
    let repeats = |lines: &[String], first: u32| {
        let same = |(line, number): (&String, u32)| line.trim() == text.line(number).trim();
        lines.iter().zip(first..).all(same)
    };
    let balance = |lines: &mut dyn Iterator<Item = char>| -> i64 {
        lines.map(|c| i64::from("([{".contains(c)) - i64::from(")]}".contains(c))).sum()
    };
    let old_balance = balance(&mut text.slice(range).chars());
    let imbalance = |lines: &[String]| (balance(&mut lines.concat().chars()) - old_balance).abs();
    let above = (0..new.len().min(range.start as usize)).filter(|&count| {
        let first = range.start - count as u32;
        repeats(&new[..count], first) && !(count > 0 && repeats(&new[..count], range.start))
    });
    let below = |count: usize| {
        let tail = &new[new.len() - count..];
        let own_tail = (range.end + 1).checked_sub(count as u32).filter(|&at| at >= range.start);
        range.end + count as u32 <= text.line_count()
            && repeats(tail, range.end + 1)
            && !own_tail
                .is_some_and(|at| count > 0 && text.line(at) == tail[0] && repeats(tail, at))
    };
    // A closing brace may be the replacement's own, so brackets decide before length does.
    let cuts =
        above.flat_map(|head| (0..new.len() - head).filter(|&n| below(n)).map(move |n| (head, n)));
    let cost = |&(head, tail): &(usize, usize)| {
        (imbalance(&new[head..new.len() - tail]), std::cmp::Reverse(head + tail))
    };
    if let Some((head, tail)) = cuts.min_by_key(cost) {
        new.truncate(new.len() - tail);
        new.drain(..head);
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixed(
        file: &str,
        content: &str,
        quote: &str,
        replacement: &str,
    ) -> Result<String, Withheld> {
        let (path, text) = (RepoPath::new(file).unwrap(), Text::new(content));
        let range = super::super::locate::in_text(&text, quote, 1).unwrap();
        let edit = edit(&path, &text, range, quote, replacement)?;
        Ok(combine(vec![edit], |_| Some(text.clone()))?.apply(&path, content).unwrap())
    }

    const PYTHON: &str = "def f(a):\n    for x in a:\n        use(x)\n    return a[0]\n";
    const GO: &str = "package p\nfunc f() {\n\tif a {\n\t\tuse(x)\n\t}\n}\n";

    #[test]
    fn restores_lost_indentation() {
        let expected = PYTHON.replace("        use(x)", "        if x:\n            use(x)");
        for replacement in [
            "if x:\n    use(x)",
            "if x:\n            use(x)",
            "        if x:\n            use(x)\n",
            "\t\tif x:\n\t\t\tuse(x)",
            "```python\nif x:\n    use(x)\n```",
        ] {
            for quote in ["use(x)", "        use(x)"] {
                assert_eq!(
                    fixed("a.py", PYTHON, quote, replacement).unwrap(),
                    expected,
                    "{replacement}"
                );
            }
        }
        let guarded =
            PYTHON.replace("    return", "    if not a:\n        return None\n    return");
        let flush = "if not a:\n    return None\nreturn a[0]";
        assert_eq!(fixed("a.py", PYTHON, "    return a[0]", flush).unwrap(), guarded);
    }

    #[test]
    fn keeps_a_deliberate_change_of_depth() {
        let moved = fixed("a.py", PYTHON, "    return a[0]", "        return a[0]").unwrap();
        assert_eq!(moved, PYTHON.replace("    return", "        return"));
    }

    #[test]
    fn uses_tabs_in_a_file_of_tabs_and_keeps_its_own_closing_brace() {
        let expected = GO.replace("\t\tuse(x)", "\t\tif x {\n\t\t\tuse(x)\n\t\t}");
        for replacement in ["if x {\n  use(x)\n}", "        if x {\n            use(x)\n        }"]
        {
            assert_eq!(fixed("a.go", GO, "\t\tuse(x)", replacement).unwrap(), expected);
        }
    }

    #[test]
    fn does_not_repeat_the_lines_around_it() {
        let wide = "    for x in a:\n        use(x + 1)\n    return a[0]";
        let expected = PYTHON.replace("use(x)", "use(x + 1)");
        assert_eq!(fixed("a.py", PYTHON, "        use(x)", wide).unwrap(), expected);
        let flush = "for x in a:\n    use(x + 1)\nreturn a[0]";
        assert_eq!(fixed("a.py", PYTHON, "use(x)", flush).unwrap(), expected);
        let wide = "\tif a {\n\t\tuse(y)\n\t}";
        assert_eq!(fixed("a.go", GO, "\t\tuse(x)", wide).unwrap(), GO.replace("(x)", "(y)"));
    }

    #[test]
    fn a_quoted_part_of_a_line_is_replaced_within_it() {
        let content = "total = price * count + tax\n";
        let expected = "total = price * amount + tax\n";
        assert_eq!(fixed("a.py", content, "price * count", "price * amount").unwrap(), expected);
    }

    #[test]
    fn withholds_what_cannot_be_trusted() {
        for (replacement, reason) in [
            ("use(x)", "it changes nothing"),
            ("use(x", "it would break the file's syntax"),
            ("use(y)\n# ... rest unchanged", "it holds a placeholder instead of code"),
            ("use(y)\n...", "it holds a placeholder instead of code"),
            ("use('<masked-secret>')", "it would rewrite a line that holds a secret"),
        ] {
            assert_eq!(fixed("a.py", PYTHON, "use(x)", replacement), Err(reason));
        }
    }
}
