//! A text as the editor has it, and all position arithmetic.
//!
//! Offsets count characters. A "row" is a line as the editor counts them; a "line" is one as git
//! does, which only a line feed ends.

use std::borrow::Cow;
use std::ops::Range as Offsets;

use ropey::{Rope, RopeSlice};
use tower_lsp_server::gen_lsp_types::{Position, Range};

pub type Span = Offsets<usize>;

/// Stands for a lone carriage return that does not end a row. No reviewed text holds it.
const INLINE_RETURN: char = '\0';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// How an editor counts positions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counting {
    pub encoding: Encoding,
    /// LSP ends a row at a lone carriage return, but Neovim and Helix do not.
    pub only_feeds_end_rows: bool,
}

/// Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Content {
    rope: Rope,
    counting: Counting,
}

impl Content {
    pub fn new(text: &str, counting: Counting) -> Self {
        Self { rope: Rope::from_str(&stored(text, counting)), counting }
    }

    pub fn len(&self) -> usize {
        self.rope.len_chars()
    }

    pub fn char(&self, offset: usize) -> Option<char> {
        self.rope.get_char(offset)
    }

    pub fn text(&self) -> String {
        self.slice(0..self.len())
    }

    pub fn slice(&self, span: Span) -> String {
        let text = self.rope.slice(span).to_string();
        if self.counting.only_feeds_end_rows && text.contains(INLINE_RETURN) {
            return text.replace(INLINE_RETURN, "\r");
        }
        text
    }

    /// Gives the span that really changed, and the length of what took its place. Editors often
    /// replace much more than differs, up to the whole text.
    pub fn replace(&mut self, span: Span, text: &str) -> (Span, usize) {
        let text = stored(text, self.counting);
        let old = self.rope.slice(span.clone()).to_string();
        let same = |(old, new): &(char, char)| old == new;
        let (old_length, new_length) = (span.len(), text.chars().count());
        let prefix = old.chars().zip(text.chars()).take_while(same).count();
        let room = old_length.min(new_length) - prefix;
        let suffix = old.chars().rev().zip(text.chars().rev()).take(room).take_while(same).count();
        self.rope.remove(span.clone());
        self.rope.insert(span.start, &text);
        (span.start + prefix..span.end - suffix, new_length - prefix - suffix)
    }

    /// A position past the end of its row, or of the text, means that end.
    fn offset(&self, position: Position) -> usize {
        let (row, column) = (position.line as usize, position.character as usize);
        let Some(mut text) = self.rope.get_line(row) else { return self.len() };
        text = without_last(text, '\n');
        if !self.counting.only_feeds_end_rows {
            text = without_last(text, '\r');
        }
        self.rope.line_to_char(row)
            + match self.counting.encoding {
                Encoding::Utf8 => text.byte_to_char(column.min(text.len_bytes())),
                Encoding::Utf16 => text.utf16_cu_to_char(column.min(text.len_utf16_cu())),
                Encoding::Utf32 => column.min(text.len_chars()),
            }
    }

    fn position(&self, offset: usize) -> Position {
        let row = self.rope.char_to_line(offset);
        let before = self.rope.slice(self.rope.line_to_char(row)..offset);
        let column = match self.counting.encoding {
            Encoding::Utf8 => before.len_bytes(),
            Encoding::Utf16 => before.len_utf16_cu(),
            Encoding::Utf32 => before.len_chars(),
        };
        Position { line: row as u32, character: column as u32 }
    }

    pub fn span(&self, range: Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    /// The span of these lines, counted from 1, without the last one's end. `text` is this
    /// content's.
    pub fn span_of_lines(&self, text: &str, first: u32, last: u32) -> Span {
        let start = |line: u32| match line.checked_sub(2) {
            None => 0,
            Some(feeds) => memchr::memchr_iter(b'\n', text.as_bytes())
                .nth(feeds as usize)
                .map_or(self.len(), |feed| self.rope.byte_to_char(feed + 1)),
        };
        self.whole_lines(start(first)..start(last), 0)
    }

    /// `span` grown to whole lines, and then by `more` lines each way, without the last one's end
    /// or a byte order mark.
    pub fn whole_lines(&self, span: Span, more: usize) -> Span {
        let (mut start, mut feed) = (self.line_start(span.start), self.line_feed(span.end));
        for _ in 0..more {
            start = self.line_start(start.saturating_sub(1));
            feed = self.line_feed((feed + 1).min(self.len()));
        }
        start += usize::from(start == 0 && self.char(0) == Some('\u{feff}'));
        let is_crlf = feed > start && feed < self.len() && self.char(feed - 1) == Some('\r');
        start..feed - usize::from(is_crlf)
    }

    /// The line end that this text has at or before `offset`.
    pub fn line_end(&self, offset: usize) -> &'static str {
        let feed = Some(self.line_feed(offset)).filter(|&feed| feed < self.len());
        let feed = feed.unwrap_or_else(|| self.line_start(offset).saturating_sub(1));
        if feed > 0 && self.char(feed - 1) == Some('\r') { "\r\n" } else { "\n" }
    }

    fn line_start(&self, offset: usize) -> usize {
        let starts = (0..=self.rope.char_to_line(offset)).rev();
        let mut starts = starts.map(|row| self.rope.line_to_char(row));
        starts.find(|&start| start > 0 && self.char(start - 1) == Some('\n')).unwrap_or(0)
    }

    /// The next line feed, or the end of the text.
    fn line_feed(&self, offset: usize) -> usize {
        let rows = self.rope.char_to_line(offset) + 1..self.rope.len_lines();
        let mut ends = rows.map(|row| self.rope.line_to_char(row) - 1);
        ends.find(|&end| self.char(end) == Some('\n')).unwrap_or(self.len())
    }
}

fn without_last(text: RopeSlice<'_>, character: char) -> RopeSlice<'_> {
    match text.len_chars().checked_sub(1) {
        Some(last) if text.char(last) == character => text.slice(..last),
        _ => text,
    }
}

fn stored(text: &str, counting: Counting) -> Cow<'_, str> {
    if !counting.only_feeds_end_rows || !text.contains('\r') {
        return text.into();
    }
    let lines = text.split("\r\n").map(|line| line.replace('\r', &INLINE_RETURN.to_string()));
    lines.collect::<Vec<_>>().join("\r\n").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_round_trip_in_every_encoding() {
        let pieces = ["a", "é", "漢", "😀", "\n", "\r\n", "\rx", "\u{2028}", "\x0c"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..600 {
            let text: Vec<_> = (0..random.usize(..12)).map(|_| pieces[random.usize(..9)]).collect();
            let encoding = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32][random.usize(..3)];
            let counting = Counting { encoding, only_feeds_end_rows: random.bool() };
            let content = Content::new(&text.concat(), counting);
            assert_eq!(content.text(), text.concat());
            let offset = text[..random.usize(..=text.len())].concat().chars().count();
            assert_eq!(content.offset(content.position(offset)), offset, "{text:?}");
            let anywhere = Position { line: random.u32(..6), character: random.u32(..9) };
            assert!(content.offset(anywhere) <= content.len());
        }
    }

    #[test]
    fn a_lone_carriage_return_ends_a_row_but_not_a_line() {
        let text = "a\rb\r\n😀c\n";
        let rows = |only_feeds_end_rows| {
            let content =
                Content::new(text, Counting { only_feeds_end_rows, ..Counting::default() });
            assert_eq!(content.slice(content.span_of_lines(text, 1, 1)), "a\rb");
            let range = content.range(content.span_of_lines(text, 2, 2));
            (range.start.line, range.end.character)
        };
        assert_eq!((rows(false), rows(true)), ((2, 3), (1, 3)));
    }
}
