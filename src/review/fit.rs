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

/// Gives the lines the depth of those that they replace, and the file's kind of indentation.
fn reindent(new: &[String], text: &Text, range: LineRange, quote: &str) -> Vec<String> {
    let old: Vec<&str> = filled(text.slice(range).lines()).collect();
    let (Some(old_first), Some(new_first)) = (old.first(), filled(new).next()) else {
        return new.to_vec();
    };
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
    let is_only_moved = old.iter().map(|line| line.trim()).eq(filled(new).map(|line| line.trim()));
    let is_foreign = new_first.starts_with(if uses_tabs { ' ' } else { '\t' });
    // A replacement that stands at another depth than a faithful quote means to, unless it is flush left.
    let is_deliberate = quoted == wanted
        && !is_foreign
        && given > 0
        && (is_only_moved || !keeps_first_line && given.abs_diff(wanted) % step == 0);
    let shift = if is_deliberate { 0 } else { wanted as isize - given as isize };
    // Trimming the whole string takes the indentation of its first line alone.
    let rest: Vec<&String> = filled(new).skip(1).collect();
    let opens_block = new_first.trim_end().ends_with([':', '{', '(', '[']);
    let old_depth = old.iter().map(|line| width(line)).min().unwrap_or(0);
    let second_depth = wanted + if opens_block { step } else { 0 };
    let keeps_a_line = rest.iter().any(|line| old[1..].contains(&line.as_str()));
    let only_first_was_trimmed = given == 0
        && rest.iter().all(|line| width(line) >= old_depth)
        && (keeps_a_line || rest.first().is_some_and(|second| width(second) >= second_depth));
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
