//! What linters and compilers report: `file:line` in its usual spellings, SARIF and rustc's JSON.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::template::pattern;
use crate::change::{LineRange, RepoPath};
use crate::finding::Place;
use crate::secrets;

const MOST_PROBLEMS: usize = 2000;
const NOTE_CHARS: usize = 300;

/// The text without colours, and with paths that count from `checkout`.
pub fn clean(text: &str, checkout: &Path) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]|\r"));
    let url = url::Url::from_directory_path(checkout).map(String::from);
    let text = COLOUR.replace_all(text, "");
    let text = url.map_or_else(|()| text.to_string(), |url| text.replace(&url, ""));
    text.replace(&format!("{}{}", checkout.display(), std::path::MAIN_SEPARATOR), "")
        .replace(&*checkout.to_string_lossy(), ".")
}

/// The problems in one stream of output. Their paths need not exist.
pub fn parse(text: &str) -> Vec<Place> {
    let mut places = sarif(text).unwrap_or_else(|| lines(text));
    places.truncate(MOST_PROBLEMS);
    for place in &mut places {
        let words = secrets::mask(&place.note).split_whitespace().collect::<Vec<_>>().join(" ");
        place.note = words.chars().take(NOTE_CHARS).collect();
    }
    places
}

fn lines(text: &str) -> Vec<Place> {
    static INLINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:vet: )?([^\s:][^:]*?)(?::([0-9]+)(?::[0-9]+)?(?::| -)|\(([0-9]+),[0-9]+\):)\s+(\S.*)",
        )
    });
    // rustc and ruff put the place under the message.
    static ARROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*--> (.+?):([0-9]+):[0-9]+$"));
    // ESLint lists places under their file.
    static LISTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s+([0-9]+):[0-9]+\s+(?:error|warning)\s+(\S.*)"));
    let (mut places, mut heading) = (Vec::<Place>::new(), "");
    for line in text.lines() {
        let at = |path: &str, number: &str, note: &str| {
            let number = number.parse().ok()?;
            let is_aside = note.starts_with("note:") || note.starts_with("help:");
            place(path, number, number, note).filter(|_| !is_aside)
        };
        let found = if line.starts_with('{') {
            rustc(line)
        } else if let Some(found) = ARROW.captures(line) {
            at(&found[1], &found[2], heading)
        } else if let Some(found) = LISTED.captures(line) {
            at(heading, &found[1], &found[2])
        } else if let Some(found) = INLINE.captures(line)
            // A message may end in what looks like `(line,column)`.
            && (found.get(2).is_some() || found[1].contains('.'))
        {
            found
                .get(2)
                .or(found.get(3))
                .and_then(|number| at(&found[1], number.as_str(), &found[4]))
        } else {
            if !line.starts_with(char::is_whitespace) {
                heading = line;
            }
            None
        };
        // Cargo reports a problem once for each target that has the file.
        places.extend(found.filter(|found| !places.contains(found)));
        if places.len() >= MOST_PROBLEMS {
            break;
        }
    }
    places
}

/// One line of `cargo --message-format json` or of `rustc --error-format json`.
fn rustc(line: &str) -> Option<Place> {
    let value: Value = serde_json::from_str(line).ok()?;
    let message = if value["message"].is_object() { &value["message"] } else { &value };
    message["level"].as_str().filter(|level| level.starts_with("error") || *level == "warning")?;
    let mut span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
    while span["expansion"]["span"].is_object() {
        span = &span["expansion"]["span"];
    }
    let note = format!("{} {}", text(&message["code"]["code"]), text(&message["message"]));
    let start = span["line_start"].as_u64()?;
    place(text(&span["file_name"]), start, span["line_end"].as_u64().unwrap_or(start), &note)
}

/// `None` unless a SARIF log begins on one of the first lines that open an object.
fn sarif(output: &str) -> Option<Vec<Place>> {
    if !output.contains("\"runs\"") {
        return None;
    }
    let starts = output.match_indices("\n{").map(|(at, _)| at);
    let log = [0].into_iter().chain(starts).take(8).find_map(|start| {
        let value = serde_json::Deserializer::from_str(&output[start..])
            .into_iter::<Value>()
            .next()?
            .ok()?;
        value["runs"].is_array().then_some(value)
    })?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let problem = |result: Value| {
        let is_open = list(&result["suppressions"]).is_empty()
            && matches!(text(&result["kind"]), "" | "fail");
        let location = &result["locations"][0]["physicalLocation"];
        let uri = percent_encoding::percent_decode_str(text(&location["artifactLocation"]["uri"]));
        let start = location["region"]["startLine"].as_u64().filter(|_| is_open)?;
        let end = location["region"]["endLine"].as_u64().unwrap_or(start);
        let note = format!("{} {}", text(&result["ruleId"]), text(&result["message"]["text"]));
        place(&uri.decode_utf8_lossy(), start, end, &note)
    };
    Some(
        list(&log["runs"])
            .iter()
            .flat_map(|run| list(&run["results"]))
            .filter_map(problem)
            .collect(),
    )
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn place(path: &str, start: u64, end: u64, note: &str) -> Option<Place> {
    let path =
        RepoPath::new(&if cfg!(windows) { path.replace('\\', "/") } else { path.to_owned() })?;
    let start = u32::try_from(start).ok().filter(|&line| line > 0)?;
    let range = LineRange::new(start, u32::try_from(end).unwrap_or(start).max(start));
    (!note.trim().is_empty()).then(|| Place { path, range, note: note.to_owned() })
}
