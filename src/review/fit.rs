//! Fitting a model's lines into a file: at the right depth, and without repeating their neighbours.

use crate::change::{LineRange, Text};

/// `new` as it should stand in the place of `range`, which the model quoted as `quote`.
pub fn fit(new: Vec<String>, text: &Text, range: LineRange, quote: &str) -> Vec<String> {
    let cut = |(head, tail): (usize, usize)| {
        let wide = LineRange::new(range.start - head as u32, range.end + tail as u32);
        let lines = reindent(&new, text, wide, if head == 0 { quote } else { "" });
        let end = lines.len() - tail;
        // An `end` or a `return` at another depth is the replacement's own.
        let repeated =
            lines[..head].iter().zip(wide.start..).chain(lines[end..].iter().zip(range.end + 1..));
        let mut repeated =
            repeated.map(|(line, number)| (line.trim_end(), text.line(number).trim_end()));
        repeated.all(|(own, file)| own == file).then(|| lines[head..end].to_vec())
    };
    repeated_ends(&new, text, range).into_iter().find_map(cut).unwrap_or_default()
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

/// How a file is indented.
#[derive(Clone, Copy)]
struct Indentation {
    uses_tabs: bool,
    /// The spaces that one level stands for.
    step: usize,
}

impl Indentation {
    /// In a file of tabs, a level is as many spaces as the new lines take for one.
    fn of(text: &Text, old: &[&str], new: &[&str]) -> Self {
        let mut lines = old.iter().copied().chain(text.lines());
        let indented = lines.find(|line| line.starts_with([' ', '\t']));
        let uses_tabs = indented.is_some_and(|line| line.starts_with('\t'));
        let step = if uses_tabs { step_of(new.iter().copied()) } else { step_of(text.lines()) };
        Self { uses_tabs, step }
    }

    /// The character that the file does not indent with.
    fn foreign(self) -> char {
        if self.uses_tabs { ' ' } else { '\t' }
    }

    fn depth(self, line: &str) -> usize {
        indent_of(line).chars().map(|c| if c == '\t' { self.step } else { 1 }).sum()
    }

    fn shifted(self, line: &str, shift: isize) -> String {
        let depth = self.depth(line).saturating_add_signed(shift);
        let (tabs, spaces) =
            if self.uses_tabs { (depth / self.step, depth % self.step) } else { (0, depth) };
        format!("{}{}{}", "\t".repeat(tabs), " ".repeat(spaces), &line[indent_of(line).len()..])
    }
}

/// Gives the lines the depth of those that they replace, and the file's kind of indentation.
fn reindent(lines: &[String], text: &Text, range: LineRange, quote: &str) -> Vec<String> {
    let old: Vec<&str> = filled(text.slice(range).lines()).collect();
    let new: Vec<&str> = filled(lines.iter().map(String::as_str)).collect();
    if old.is_empty() || new.is_empty() {
        return lines.to_vec();
    }
    let style = Indentation::of(text, &old, &new);
    let offset = style.depth(old[0]) as isize - style.depth(new[0]) as isize;
    let first = if moves_on_purpose(style, &old, &new, quote) { 0 } else { offset };
    let rest = if only_first_was_trimmed(style, &old, &new) { 0 } else { first };
    let mut next_shift = first;
    let place = |line: &String| {
        if line.trim().is_empty() {
            return String::new();
        }
        let shift = std::mem::replace(&mut next_shift, rest);
        let is_native = !indent_of(line).contains(style.foreign()) || old.contains(&line.as_str());
        if shift == 0 && is_native { line.clone() } else { style.shifted(line, shift) }
    };
    lines.iter().map(place).collect()
}

/// A replacement that stands at another depth than a faithful quote means to, unless it is flush
/// left. Here and below, `old` and `new` hold some lines, and no blank ones.
fn moves_on_purpose(style: Indentation, old: &[&str], new: &[&str], quote: &str) -> bool {
    let (wanted, given) = (style.depth(old[0]), style.depth(new[0]));
    let is_faithful = filled(quote.lines()).next().is_none_or(|line| style.depth(line) == wanted);
    let is_only_moved = old.iter().map(|line| line.trim()).eq(new.iter().map(|line| line.trim()));
    let starts_anew = old[0].trim() != new[0].trim() && given.abs_diff(wanted) % style.step == 0;
    is_faithful
        && given > 0
        && !new[0].starts_with(style.foreign())
        && (is_only_moved || starts_anew)
}

/// Trimming a whole string takes the indentation of its first line alone.
fn only_first_was_trimmed(style: Indentation, old: &[&str], new: &[&str]) -> bool {
    let shallowest = old.iter().map(|line| style.depth(line)).min().unwrap_or(0);
    let opens_block = new[0].trim_end().ends_with([':', '{', '(', '[']);
    let second_depth = style.depth(old[0]) + if opens_block { style.step } else { 0 };
    let keeps_a_line = new[1..].iter().any(|line| old[1..].contains(line));
    style.depth(new[0]) == 0
        && new[1..].iter().all(|line| style.depth(line) >= shallowest)
        && (keeps_a_line || new.get(1).is_some_and(|line| style.depth(line) >= second_depth))
}

/// The numbers of lines at the start and at the end that may only repeat those around `range`, the
/// likeliest first.
fn repeated_ends(new: &[String], text: &Text, range: LineRange) -> Vec<(usize, usize)> {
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
    let mut cuts: Vec<_> = cuts.collect();
    cuts.sort_by_key(cost);
    cuts
}
