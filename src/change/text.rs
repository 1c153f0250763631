//! File contents as lines, and the way back to the bytes on disk.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

/// Lines counted from 1, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LineRange {
    pub start: u32,
    pub end: u32,
}

impl LineRange {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end: end.max(start) }
    }

    pub fn line(line: u32) -> Self {
        Self::new(line, line)
    }

    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start) + 1
    }

    pub fn contains(self, line: u32) -> bool {
        (self.start..=self.end).contains(&line)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// A range of the same length that begins at `start`.
    pub fn moved_to(self, start: u32) -> Self {
        Self::new(start, start.saturating_add(self.len() - 1))
    }
}

/// Decoded text with no byte order mark and with CRLF read as LF. As in git, only LF ends a line:
/// a lone CR is content. Cloning is cheap.
#[derive(Clone, Debug, Default)]
pub struct Text(Arc<Content>);

#[derive(Debug, Default)]
struct Content {
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    line_hashes: OnceLock<Vec<u32>>,
    /// `None` where masking changes nothing.
    masked: OnceLock<Option<Text>>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let has_cr = memchr::memchr(b'\r', text.as_bytes()).is_some();
        let text = if has_cr { text.replace("\r\n", "\n") } else { text.to_owned() };
        Self(Arc::new(Content { text, ..Content::default() }))
    }

    /// Reads UTF-8, UTF-16 with a byte order mark, or else Latin-1. `None` means binary data.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        FileFormat::decode(bytes).map(|(text, _)| Self::new(&text))
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts().len() as u32
    }

    /// The line without its end; empty when there is no such line.
    pub fn line(&self, number: u32) -> &str {
        let line = self.slice(LineRange::line(number));
        line.strip_suffix('\n').unwrap_or(line)
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.as_str().split_terminator('\n')
    }

    /// The lines with their ends, as far as they exist.
    pub fn slice(&self, range: LineRange) -> &str {
        let offset = |index: u32| {
            self.line_starts().get(index as usize).copied().unwrap_or(self.as_str().len())
        };
        let first = range.start.saturating_sub(1);
        &self.as_str()[offset(first)..offset(range.end.max(first))]
    }

    /// The number of the line that holds this byte.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The text as `mask` gives it, which is worked out once. Only `secrets` calls this.
    pub fn masked_by(&self, mask: fn(&str) -> Cow<'_, str>) -> Self {
        let masked = self.0.masked.get_or_init(|| match mask(self.as_str()) {
            Cow::Borrowed(_) => None,
            Cow::Owned(masked) => Some(Self::new(&masked)),
        });
        masked.as_ref().unwrap_or(self).clone()
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let bytes = self.as_str().as_bytes();
            let after_ends = memchr::memchr_iter(b'\n', bytes).map(|end| end + 1);
            std::iter::once(0).chain(after_ends).filter(|&start| start < bytes.len()).collect()
        })
    }

    pub(super) fn line_hashes(&self) -> &[u32] {
        self.0.line_hashes.get_or_init(|| self.lines().map(hash_line).collect())
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

/// FNV-1a. Stored anchors hold these values, so the function never changes.
pub(super) fn hash_line(line: &str) -> u32 {
    line.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// How a file's characters are stored, so that an edit can write them back the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Utf8,
    Utf8WithMark,
    Utf16Little,
    Utf16Big,
    Latin1,
}

impl FileFormat {
    /// The characters, with line ends as they are and no byte order mark. `None` means binary data.
    pub fn decode(bytes: &[u8]) -> Option<(String, Self)> {
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            let (pairs, odd) = rest.as_chunks::<2>();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            String::from_utf16(&units).ok().filter(|text| odd.is_empty() && !text.contains('\0'))
        };
        match bytes {
            [0xff, 0xfe, rest @ ..] => Some((utf16(rest, u16::from_le_bytes)?, Self::Utf16Little)),
            [0xfe, 0xff, rest @ ..] => Some((utf16(rest, u16::from_be_bytes)?, Self::Utf16Big)),
            _ if bytes[..bytes.len().min(8000)].contains(&0) => None,
            _ => Some(match std::str::from_utf8(bytes) {
                Ok(text) => match text.strip_prefix('\u{feff}') {
                    Some(text) => (text.to_owned(), Self::Utf8WithMark),
                    None => (text.to_owned(), Self::Utf8),
                },
                Err(_) => (bytes.iter().copied().map(char::from).collect(), Self::Latin1),
            }),
        }
    }

    /// `None` when the format cannot hold one of the characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let marked = || std::iter::once(0xfeff).chain(text.encode_utf16());
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf8WithMark => Some(format!("\u{feff}{text}").into()),
            Self::Utf16Little => Some(marked().flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Big => Some(marked().flat_map(u16::to_be_bytes).collect()),
            Self::Latin1 => text.chars().map(|character| u8::try_from(character).ok()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_line_feeds_end_lines() {
        let text = Text::new("\u{feff}a\r\nb\rc\u{2028}d\n\ne");
        assert_eq!(text.lines().collect::<Vec<_>>(), ["a", "b\rc\u{2028}d", "", "e"]);
        assert_eq!((text.line_count(), text.line(4), text.line(5), text.line(0)), (4, "e", "", ""));
        assert_eq!(text.slice(LineRange::new(3, 99)), "\ne");
    }

    #[test]
    fn decoded_bytes_encode_to_themselves() {
        let mut random = fastrand::Rng::with_seed(1);
        let marks: [&[u8]; 4] = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
        let mut decoded = 0;
        for _ in 0..2000 {
            let mut bytes = marks[random.usize(..4)].to_vec();
            bytes.extend((0..random.usize(..6)).map(|_| b"a\r\n\xe9\xc3\xa9\0"[random.usize(..7)]));
            if let Some((text, format)) = FileFormat::decode(&bytes) {
                assert_eq!(format.encode(&text).unwrap(), bytes);
                decoded += 1;
            }
        }
        assert!(decoded > 1000);
    }
}
