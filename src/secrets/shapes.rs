//! Secrets that show by their own shape: issued tokens, key blocks and passwords in URLs.

use memchr::memmem;

use super::{Span, looks_made_up, looks_random, run_end};

struct Shape {
    prefixes: &'static [&'static str],
    /// What may follow the prefix, besides letters and digits.
    signs: &'static [u8],
    /// The least length after the prefix.
    length: usize,
    /// `None` for a shape that is often public, or too loose to accuse anyone with.
    what: Option<&'static str>,
}

const fn shape(
    prefixes: &'static [&'static str],
    signs: &'static [u8],
    length: usize,
    what: Option<&'static str>,
) -> Shape {
    Shape { prefixes, signs, length, what }
}

/// The first row that fits wins.
const SHAPES: [Shape; 22] = [
    shape(&["AKIA", "ASIA"], b"", 16, Some("an AWS access key")),
    shape(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], b"", 30, Some("a GitHub token")),
    shape(&["github_pat_"], b"_", 40, Some("a GitHub token")),
    shape(&["glpat-", "glrt-", "gldt-", "glptt-"], b"_-", 20, Some("a GitLab token")),
    shape(&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], b"-", 20, Some("a Slack token")),
    shape(&["hooks.slack.com/services/"], b"/", 40, Some("a Slack webhook")),
    shape(&["sk_live_", "rk_live_"], b"", 20, Some("a Stripe key")),
    shape(&["sk_test_", "rk_test_", "whsec_"], b"", 20, None),
    shape(&["sk-ant-"], b"_-", 32, Some("an Anthropic key")),
    shape(&["sk-proj-", "sk-svcacct-", "sk-admin-"], b"_-", 32, Some("an OpenAI key")),
    shape(&["sk-"], b"", 40, Some("an API key")),
    shape(&["sk-", "xai-", "pplx-", "gsk_"], b"_-", 20, None),
    shape(&["AIza", "ya29."], b"_-", 30, None),
    shape(&["GOCSPX-"], b"_-", 24, None),
    shape(&["npm_"], b"", 36, Some("an npm token")),
    shape(&["pypi-AgE"], b"_-", 50, Some("a PyPI token")),
    shape(&["hf_"], b"", 34, Some("a Hugging Face token")),
    shape(&["SG."], b"_-.", 60, Some("a SendGrid key")),
    shape(&["dop_v1_", "shpat_", "shpss_", "dckr_pat_", "hvs."], b"_-", 24, Some("an API token")),
    shape(&["AGE-SECRET-KEY-1"], b"", 50, Some("a private key")),
    shape(&["eyJ"], b"_-.", 40, None),
    shape(&["Bearer ", "Basic "], b"_-.+/=~", 16, None),
];

pub(super) fn tokens(text: &str, spans: &mut Vec<Span>) {
    static FIRST_BYTES: [bool; 256] = {
        let (mut table, mut row) = ([false; 256], 0);
        while row < SHAPES.len() {
            let mut prefix = 0;
            while prefix < SHAPES[row].prefixes.len() {
                table[SHAPES[row].prefixes[prefix].as_bytes()[0] as usize] = true;
                prefix += 1;
            }
            row += 1;
        }
        table
    };
    let bytes = text.as_bytes();
    let mut start = 0;
    while start < bytes.len() {
        let end = run_end(text, start, |byte| byte.is_ascii_alphanumeric());
        // In `"\nTOKEN"` the escape's letter is not part of the word.
        let is_escaped = start > 0 && bytes[start - 1] == b'\\' && end > start + 1;
        let word = start + usize::from(is_escaped && b"nrt".contains(&bytes[start]));
        let found = FIRST_BYTES[bytes[word] as usize].then(|| token_at(text, word)).flatten();
        // A scheme's value is scanned again, as it may be a token of a known kind.
        let next = found.as_ref().filter(|span| span.bytes.start == word);
        start = next.map_or(end + 1, |span| span.bytes.end);
        spans.extend(found);
    }
}

fn token_at(text: &str, start: usize) -> Option<Span> {
    /// Bounds the work on a long line that repeats a prefix.
    const SAMPLE: usize = 256;
    let rest = &text.as_bytes()[start..];
    // Every shape needs 16 characters with no space, which rules out most words at once.
    if rest.get(7..20)?.iter().any(u8::is_ascii_whitespace) {
        return None;
    }
    SHAPES.iter().find_map(|shape| {
        let prefix = shape.prefixes.iter().find(|prefix| rest.starts_with(prefix.as_bytes()))?;
        let belongs = |byte: u8| byte.is_ascii_alphanumeric() || shape.signs.contains(&byte);
        let from = start + prefix.len();
        let sample = rest[prefix.len()..].iter().take(SAMPLE).take_while(|&&byte| belongs(byte));
        let body = &text[from..from + sample.count()];
        let is_aws = matches!(*prefix, "AKIA" | "ASIA");
        let fits = match (is_aws, shape.what) {
            (true, _) => body.len() == 16 && !body.bytes().any(|byte| byte.is_ascii_lowercase()),
            (_, Some(_)) => body.len() >= shape.length && (prefix.len() > 3 || !is_words(body)),
            (_, None) => body.len() >= shape.length && !is_words(body),
        };
        let is_scheme = prefix.ends_with([' ', '/']);
        fits.then(|| Span {
            bytes: if is_scheme { from } else { start }..run_end(text, from, belongs),
            sure: shape.what.filter(|_| !looks_made_up(body) && (is_aws || !is_words(body))),
        })
    })
}

/// Whether this reads as a name, such as `spinner-wave-2`.
fn is_words(body: &str) -> bool {
    let is_numbered = |part: &str| part.len() >= 16 && part.bytes().any(|b| b.is_ascii_digit());
    !looks_random(body) && !body.split(['-', '_', '.', '/']).any(is_numbered)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// The bodies of private keys, however they are quoted, and lines cut from the middle of one.
pub(super) fn key_blocks(text: &str, spans: &mut Vec<Span>) {
    /// Longer than the largest key.
    const REACH: usize = 16_000;
    let bytes = text.as_bytes();
    let mut done = 0;
    for begin in memmem::find_iter(bytes, "-----BEGIN ") {
        let label_end = run_end(text, begin + 11, |b| b.is_ascii_alphanumeric() || b == b' ');
        if begin < done || !text[begin..label_end].contains("PRIVATE KEY") {
            continue;
        }
        let reach = bytes.len().min(label_end + REACH);
        let end = memmem::find(&bytes[label_end..reach], b"-----END ").map(|end| label_end + end);
        done = end.unwrap_or(reach);
        let runs = base64_runs(text, label_end, done);
        let is_body = |run: &std::ops::Range<usize>| looks_random(&text[run.clone()]);
        // With no body next to it, the header stands in code that reads or writes keys.
        let is_long = |run: &std::ops::Range<usize>| run.len() >= 40 || is_body(run);
        let Some(first) = runs.iter().position(is_long) else { continue };
        if runs[first].start - label_end > 200 {
            done = label_end;
            continue;
        }
        let mut body = vec![runs[first].clone()];
        for run in &runs[first + 1..] {
            let previous = &body[body.len() - 1];
            let is_next_line = previous.len() >= 40 && run.start - previous.end <= 80;
            if is_long(run) && (end.is_some() || is_next_line) || is_next_line && end.is_some() {
                body.push(run.clone());
            }
        }
        let is_whole = end.is_some() && body.iter().map(|run| run.len()).sum::<usize>() >= 60;
        let mut sure = (is_whole && body.iter().any(is_body)).then_some("a private key");
        spans.extend(body.into_iter().map(|bytes| Span { bytes, sure: sure.take() }));
    }
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let bare = line.trim_start_matches([' ', '\t', '"', '\'']);
        let from = start + line.len() - bare.len();
        let end = run_end(text, from, is_base64);
        let run = &text[from..end];
        if matches!(run.len(), 64 | 70)
            && bare[run.len()..].trim_end().len() <= 5
            && run.bytes().any(|byte| byte.is_ascii_uppercase())
            && run.bytes().any(|byte| byte.is_ascii_lowercase())
            && looks_random(run)
        {
            spans.push(Span { bytes: from..end, sure: None });
        }
        start += line.len();
    }
}

fn base64_runs(text: &str, mut at: usize, end: usize) -> Vec<std::ops::Range<usize>> {
    let mut runs = Vec::new();
    while at < end {
        let stop = run_end(text, at, is_base64);
        if stop >= at + 4 {
            runs.push(at..stop);
        }
        at = stop + if text.as_bytes().get(stop) == Some(&b'\\') { 2 } else { 1 };
    }
    runs
}

/// The password of `scheme://user:password@host`, or a token that stands for both.
pub(super) fn url_passwords(text: &str, spans: &mut Vec<Span>) {
    for scheme_end in memmem::find_iter(text.as_bytes(), "://") {
        let start = scheme_end + 3;
        let end = run_end(text, start, |b| b.is_ascii_graphic() && !b"/\"'`<>\\".contains(&b));
        let Some((user_info, _)) = text[start..end].rsplit_once('@') else { continue };
        let (secret, is_secret) = match user_info.split_once(':') {
            Some((user, password)) => (password, password != user && !is_stand_in(password)),
            None => (user_info, user_info.len() >= 20 && looks_random(user_info)),
        };
        if is_secret {
            let end = start + user_info.len();
            spans.push(Span { bytes: end - secret.len()..end, sure: None });
        }
    }
}

fn is_stand_in(password: &str) -> bool {
    const WORDS: [&str; 7] = ["", "password", "passwd", "pass", "pwd", "%s", "%v"];
    password.starts_with(['$', '*', '[', ':'])
        || password.contains('{')
        || password.starts_with("%(")
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(password))
}
