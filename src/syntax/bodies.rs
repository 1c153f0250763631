//! Finds the bodies of functions without a parse, which takes some fifty times as long.
//!
//! Only for languages in which a body adds nothing to what other code sees of its function.

use std::ops::Range;

/// The bytes inside a function's braces.
pub(super) type Body = Range<usize>;

/// As much of a language's tokens as it takes to match its braces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lexis {
    Rust,
    Go,
}

/// The outermost bodies that begin with a line end, in order.
pub(super) fn find(lexis: Lexis, source: &str) -> Vec<Body> {
    let mut tokens = Tokens { lexis, source: source.as_bytes(), at: 0 };
    let mut bodies = Vec::new();
    while let Some(token) = tokens.next() {
        if tokens.declares_function(&token) {
            bodies.extend(tokens.body());
        }
    }
    bodies
}

/// Whether the text between two bodies closes each bracket that it opens, and no other. Their
/// functions then stand side by side, and from the first's brace to the last's is one body too.
pub(super) fn is_level(lexis: Lexis, between: &str) -> bool {
    let source = between.as_bytes();
    let step = |depth: usize, token: Range<usize>| match source[token.start] {
        b'{' | b'(' | b'[' => Some(depth + 1),
        b'}' | b')' | b']' => depth.checked_sub(1),
        _ => Some(depth),
    };
    Tokens { lexis, source, at: 0 }.try_fold(0, step) == Some(0)
}

/// Words and signs, without spaces, comments and literals.
struct Tokens<'a> {
    lexis: Lexis,
    source: &'a [u8],
    at: usize,
}

impl Iterator for Tokens<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let is_rust = self.lexis == Lexis::Rust;
        loop {
            let (start, rest) = (self.at, self.source.get(self.at..)?);
            let passed = match rest {
                [] => return None,
                [b' ' | b'\t', ..] => 1,
                [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', ..] => block_comment(rest, is_rust),
                [b'"', ..] => quoted(rest),
                [b'\'', ..] if !is_rust || !is_lifetime(rest) => quoted(rest),
                [b'`', ..] if !is_rust => through(rest, 1, b"`"),
                _ => {
                    let word = rest.iter().take_while(|&&byte| is_word(byte)).count();
                    let may_be_raw = is_rust && matches!(&rest[..word], b"r" | b"br" | b"cr");
                    match may_be_raw.then(|| raw_string(&rest[word..])).flatten() {
                        Some(length) => word + length,
                        None => {
                            self.at += word.max(1);
                            return Some(start..self.at);
                        }
                    }
                }
            };
            self.at += passed;
        }
    }
}

impl Tokens<'_> {
    /// Whether the token begins a function, and not the type of one.
    fn declares_function(&self, token: &Range<usize>) -> bool {
        let (before, after) = (&self.source[..token.start], &self.source[token.end..]);
        match (self.lexis, &self.source[token.clone()]) {
            (Lexis::Rust, b"fn") => matches!(after, [b' ', name, ..] if is_word(*name)),
            (Lexis::Go, b"func") => matches!(before, [] | [.., b'\n']),
            _ => false,
        }
    }

    /// Reads on to the end of the function whose signature has begun.
    fn body(&mut self) -> Option<Body> {
        let (source, mut last) = (self.source, &[][..]);
        loop {
            let token = &source[self.next()?];
            match token {
                b"{" if self.lexis == Lexis::Go && matches!(last, b"struct" | b"interface") => {
                    self.close(b'{', b'}')?;
                }
                b"{" => {
                    let start = self.at;
                    let end = self.close(b'{', b'}')?;
                    return (source[start] == b'\n').then_some(start..end);
                }
                b"(" => _ = self.close(b'(', b')')?,
                b"[" => _ = self.close(b'[', b']')?,
                b"\n" if self.lexis == Lexis::Go => return None,
                b";" | b"}" | b")" | b"]" => return None,
                _ => {}
            }
            last = token;
        }
    }

    /// Reads past the bracket that closes the one just read, and gives its place.
    fn close(&mut self, opening: u8, closing: u8) -> Option<usize> {
        let (source, mut depth) = (self.source, 1_usize);
        let token = self.find(|token| {
            depth += usize::from(source[token.start] == opening);
            depth -= usize::from(source[token.start] == closing);
            depth == 0
        });
        token.map(|token| token.start)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of `text` through the first `end` after `from`; all of it if there is none.
fn through(text: &[u8], from: usize, end: &[u8]) -> usize {
    memchr::memmem::find(&text[from..], end).map_or(text.len(), |at| from + at + end.len())
}

fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(step) = text.get(at..).and_then(|rest| memchr::memchr2(text[0], b'\\', rest)) {
        if text[at + step] == text[0] {
            return at + step + 1;
        }
        at += step + 2;
    }
    text.len()
}

fn is_lifetime(text: &[u8]) -> bool {
    let name = text[1..].iter().take_while(|&&byte| is_word(byte)).count();
    name > 0 && text.get(1 + name) != Some(&b'\'')
}

/// The length of `#"…"#`, with any number of hashes.
fn raw_string(text: &[u8]) -> Option<usize> {
    let hashes = text.iter().take_while(|&&byte| byte == b'#').count();
    let end = || [b"\"", &text[..hashes]].concat();
    (text.get(hashes) == Some(&b'"')).then(|| through(text, hashes + 1, &end()))
}

fn block_comment(text: &[u8], nests: bool) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        (at, depth) = match text[at..] {
            [b'*', b'/', ..] => (at + 2, depth - 1),
            [b'/', b'*', ..] if nests => (at + 2, depth + 1),
            _ => (at + 1, depth),
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each body is marked as `«…»`.
    const RUST: &str = r####"
/* /* fn a() {
} */ } */
trait T { fn b(&self) -> [u8; 2]; const C: u8 = {
1 }; }
struct S { call: fn(u8) -> u8, more: Other<{
1 }> }
impl<'a> S {
    pub fn c<'b>(x: &'a str) -> char
    where
        u8: Copy,
    {«
        let (r#fn, _) = (r##"}"#"##, br"\"); // }
        fn inner() {
        }
        ['}', '\'', '"', 'é', b'{'].contains("\"}\\");
        'label: loop {}
    »}
    fn d() { "{" }
    fn e() {«
    »}
}
"####;

    const GO: &str = "package p
type F func(a int)
type S struct {
\tcall func() int
}
func assembly(a int)
var table = []int{
\t1,
}
func (s *S) a(b struct{ c int },
\td int) interface {
\tM()
} {«
\t_, _ = `}\\`, '}' /* /* } */
\treturn \"\\\"}\"
»}
func b[T interface{ int }]() map[string]struct{} {«
»}
";

    #[test]
    fn finds_each_body_through_comments_and_literals() {
        for (lexis, marked) in [(Lexis::Rust, RUST), (Lexis::Go, GO)] {
            let mut source = marked.replace(['«', '»'], "");
            for bytes in find(lexis, &source.clone()).into_iter().rev() {
                source.insert(bytes.end, '»');
                source.insert(bytes.start, '«');
            }
            assert_eq!(source, marked);
        }
    }

    #[test]
    fn whatever_is_cut_out_of_a_text_bodies_stay_within_braces_and_apart() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut found = 0;
        for _ in 0..2000 {
            let (lexis, whole) = [(Lexis::Rust, RUST), (Lexis::Go, GO)][random.usize(..2)];
            let kept = whole.chars().filter(|&own| !"«»".contains(own) && random.u8(..) > 2);
            let source: String = kept.collect();
            let source = &source[..source.floor_char_boundary(random.usize(..2 * source.len()))];
            let mut done = 0;
            for bytes in find(lexis, source) {
                assert!(source[done..bytes.start].ends_with('{'), "{source}");
                assert!(source[bytes.end..].starts_with('}'), "{source}");
                (done, found) = (bytes.end, found + 1);
            }
        }
        assert!(found > 1000, "{found}");
    }
}
