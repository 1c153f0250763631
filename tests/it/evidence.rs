//! What a model is shown, through `prelook evidence` and through the prompts of a review.

mod limits;
mod neighbours;
mod rules;
mod units;

use serde_json::Value;

/// The items of one kind, from every packet.
fn items<'a>(evidence: &'a Value, kind: &str) -> Vec<&'a Value> {
    let packets = evidence["packets"].as_array().unwrap().iter();
    let all = packets.flat_map(|packet| packet["items"].as_array().unwrap());
    all.filter(|item| item["kind"] == kind).collect()
}

/// One field of the items of one kind, joined.
fn joined(evidence: &Value, kind: &str, field: &str) -> String {
    let values = items(evidence, kind).into_iter().filter_map(|item| item[field].as_str());
    values.collect::<Vec<_>>().join("\n")
}

fn text(evidence: &Value, kind: &str) -> String {
    joined(evidence, kind, "text")
}

#[track_caller]
fn assert_shows(text: &str, present: &[&str], absent: &[&str]) {
    for part in present {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
    for part in absent {
        assert!(!text.contains(part), "`{part}` in:\n{text}");
    }
}

#[track_caller]
fn coverage<'a>(evidence: &'a Value, path: &str) -> (&'a str, &'a str) {
    let mut files = evidence["coverage"].as_array().unwrap().iter();
    let file = files.find(|file| file["path"] == path).unwrap();
    (file["status"].as_str().unwrap(), file["reason"].as_str().unwrap_or_default())
}
