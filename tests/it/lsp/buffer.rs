//! An editor's text, with position arithmetic that shares nothing with the server's.

use std::ops::Range;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Buffer {
    pub uri: String,
    pub text: String,
    pub version: i64,
    pub encoding: String,
}

impl Buffer {
    /// Each place between characters, as a byte offset, a row and a column.
    fn places(&self) -> impl Iterator<Item = (usize, u64, u64)> {
        let (mut row, mut column) = (0, 0);
        let characters = self.text.char_indices().chain([(self.text.len(), '\n')]);
        characters.map(move |(offset, character)| {
            let place = (offset, row, column);
            column += match self.encoding.as_str() {
                "utf-8" => character.len_utf8() as u64,
                "utf-16" => character.len_utf16() as u64,
                _ => 1,
            };
            if character == '\n' || character == '\r' && !self.text[offset..].starts_with("\r\n") {
                (row, column) = (row + 1, 0);
            }
            place
        })
    }

    pub fn range(&self, span: Range<usize>) -> Value {
        let position = |wanted| {
            let (_, line, character) = self.places().find(|place| place.0 == wanted).unwrap();
            json!({ "line": line, "character": character })
        };
        json!({ "start": position(span.start), "end": position(span.end) })
    }

    /// Fails for a position that is not in the text.
    pub fn span(&self, range: &Value) -> Range<usize> {
        let offset = |at: &Value| {
            let place =
                self.places().find(|place| at["line"] == place.1 && at["character"] == place.2);
            place.unwrap_or_else(|| panic!("{at} is not in {:?}", self.text)).0
        };
        offset(&range["start"])..offset(&range["end"])
    }

    pub fn slice(&self, range: &Value) -> &str {
        &self.text[self.span(range)]
    }

    #[track_caller]
    pub fn find(&self, text: &str) -> Range<usize> {
        let start =
            self.text.find(text).unwrap_or_else(|| panic!("no {text:?} in {:?}", self.text));
        start..start + text.len()
    }
}
