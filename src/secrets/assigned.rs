//! Secrets that show by the name they are given, as in `password = "…"`.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::{Span, looks_random, run_end};

/// What people choose, and so need not look random.
const CHOSEN: [&str; 4] = ["pass", "pwd", "secret", "credential"];
const ISSUED: [&str; 5] = ["token", "key", "auth", "salt", "signature"];

/// Last words of names that describe a secret rather than hold it.
const DESCRIBING: [&str; 16] = [
    "name",
    "path",
    "file",
    "url",
    "uri",
    "type",
    "field",
    "header",
    "label",
    "env",
    "var",
    "prefix",
    "pattern",
    "regex",
    "format",
    "algorithm",
];

static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(CHOSEN.iter().chain(&ISSUED)).ok()
});

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

pub(super) fn values(text: &str, spans: &mut Vec<Span>) {
    let mut done = 0;
    for word in WORDS.iter().flat_map(|words| words.find_iter(text)) {
        if word.start() < done {
            continue;
        }
        let before = text.as_bytes()[..word.start()].iter().rev().take(80);
        let start = word.start() - before.take_while(|&&byte| is_name(byte)).count();
        done = run_end(text, word.end(), is_name);
        let name = &text[start..done];
        let Some((value, is_literal)) = value_after(text, name, done) else { continue };
        if is_secret(name, &text[value.clone()], is_literal) {
            done = value.end;
            spans.push(Span { bytes: value, sure: None });
        }
    }
}

/// The value that is given to `name`, and whether it is surely data and not code.
fn value_after(text: &str, name: &str, name_end: usize) -> Option<(std::ops::Range<usize>, bool)> {
    /// The longest type annotation that may stand between a name and its `=`.
    const TYPE_LENGTH: usize = 40;
    let bytes = text.as_bytes();
    let blank = |at| run_end(text, at, |byte| matches!(byte, b' ' | b'\t'));
    let closed = run_end(text, name_end, |byte| b"\"'`]\\".contains(&byte));
    let mut sign = blank(closed);
    let in_type = |byte: &&u8| byte.is_ascii_alphanumeric() || b":&' |[]<>?".contains(byte);
    let typed = sign + bytes[sign..].iter().take(TYPE_LENGTH).take_while(in_type).count();
    let is_quote = |at: usize| bytes.get(at).is_some_and(|byte| b"\"'`".contains(byte));
    // A formatter moves a long literal to the next line.
    let value_start = |at| match blank(at) {
        end if bytes.get(end) == Some(&b'\n') && is_quote(blank(end + 1)) => blank(end + 1),
        start => start,
    };
    if bytes.get(typed) == Some(&b'=') && is_quote(value_start(typed + 1)) {
        sign = typed;
    }
    let sign_end = run_end(text, sign, |byte| b":=>,!?".contains(&byte));
    let is_joined = match &text[sign..sign_end] {
        "=" | ":" | ":=" | "=>" | "==" | "===" | "!=" | "!==" | "?=" | ">" => true,
        "," => closed > name_end,
        "" => name.starts_with("--") && sign > name_end,
        _ => false,
    };
    let mut start = value_start(sign_end);
    start +=
        usize::from(matches!(bytes.get(start), Some(b'b' | b'r' | b'\\')) && is_quote(start + 1));
    if !is_joined {
        return None;
    }
    if is_quote(start) {
        let end = run_end(text, start + 1, |byte| byte != bytes[start] && byte > b' ');
        let value = text.get(start + 1..end)?.trim_end_matches('\\');
        return is_quote(end).then_some((start + 1..start + 1 + value.len(), true));
    }
    let ends_value = |byte: u8| b"\"'`,;&<>()[]{}\\=:".contains(&byte);
    let end = run_end(text, start, |byte| byte.is_ascii_graphic() && !ends_value(byte));
    let end = run_end(text, end, |byte| byte == b'=');
    let is_code = bytes.get(end).is_some_and(|byte| b"([{:".contains(byte));
    let is_setting = matches!(bytes.get(blank(end)), None | Some(b'\n' | b'\r' | b'#'))
        && !text[start..end].contains(['.', '_']);
    (!is_code).then_some((start..end, is_setting))
}

fn is_secret(name: &str, value: &str, is_literal: bool) -> bool {
    let name = name.to_ascii_lowercase();
    let is_reference = value.starts_with(['$', '/', '.', '<', '%', '~', '#', '^', '('])
        && !looks_random(value)
        || ["${", "{{", "://"].iter().any(|sign| value.contains(sign));
    if value.len() < 6 || is_reference || DESCRIBING.iter().any(|end| name.ends_with(end)) {
        return false;
    }
    let is_about = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_chosen = is_about(&["password", "passwd", "passphrase", "secret"])
        || ["pass", "pwd"].iter().any(|end| name.rsplit(['_', '-']).next() == Some(end));
    if is_chosen && is_literal {
        let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
        let is_mixed = has(u8::is_ascii_digit) || has(|byte| b"!@#$%^&*".contains(byte));
        if is_mixed && has(u8::is_ascii_alphabetic) && !value.contains(['{', '[', '(']) {
            return true;
        }
    }
    let is_named = is_chosen
        || is_about(&["token", "credential", "salt", "signature"])
        || is_about(&["auth"]) && (!is_about(&["author"]) || is_about(&["authoriz"]))
        || is_about(&["key"]) && !is_about(&["keyword", "keyboard", "public", "cache"]);
    is_named && value.len() >= 16 && looks_random(value)
}
