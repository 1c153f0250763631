//! Turning a model's replacement into an edit that can be trusted, or saying why it cannot be.

use super::fit::fit;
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
    let new = fit(new, text, range, quote);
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
    let restored = fit(lines_of(without_fence(replacement, &file.old)), &file.old, range, "");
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
    if secrets::masked(text).slice(range) != text.slice(range)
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
    if file.as_str().contains("```") { replacement } else { unfenced(replacement) }
}

/// Some models wrap code in a fence, even inside JSON.
pub fn unfenced(code: &str) -> &str {
    let inner = || Some(code.trim().strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?.1);
    inner().unwrap_or(code)
}

fn is_placeholder(line: &str) -> bool {
    const PHRASES: [&str; 11] = [
        "rest unchanged",
        "rest of the code",
        "rest of the function",
        "rest of the file",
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
    fn a_line_like_its_neighbour_at_another_depth_is_no_repeat() {
        let content = "def m(a):\n    if a:\n        log(a)\n    return None\n";
        let early = "        log(a)\n        return None";
        let result = fixed("a.py", content, "        log(a)", early).unwrap();
        assert_eq!(result, content.replace("        log(a)", early));
        let block = "  if a then\n    a.save()\n  end";
        let result =
            fixed("a.lua", "function f(a)\n  a.save()\nend\n", "  a.save()", block).unwrap();
        assert_eq!(result, format!("function f(a)\n{block}\nend\n"));
    }

    #[test]
    fn a_whole_function_in_place_of_one_line_keeps_its_depths() {
        let whole = PYTHON.replace("a[0]", "a[-1]");
        assert_eq!(fixed("a.py", PYTHON, "    return a[0]", &whole).unwrap(), whole);
    }

    #[test]
    fn a_trimmed_first_line_moves_no_other() {
        let script = "f() {\n  cat <<EOF\nhi\nEOF\n}\n";
        let result =
            fixed("a.sh", script, "  cat <<EOF\nhi\nEOF", "cat <<EOF\nhello\nEOF").unwrap();
        assert_eq!(result, script.replace("hi", "hello"));
        let guard = "if not a:\n        return 0\n    return a[0]";
        let result = fixed("a.py", PYTHON, "return a[0]", guard).unwrap();
        assert_eq!(result, PYTHON.replace("return a[0]", guard));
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
