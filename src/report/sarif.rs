//! SARIF 2.1.0, for code scanning services and viewers.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{finding_markdown, one_line, plain, words};
use crate::change::{LineRange, RepoPath, Side};
use crate::finding::{Edit, Finding, Fix, Review, Severity};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn sarif(review: &Review) -> Value {
    let rules: BTreeSet<String> = review.findings.iter().map(rule).collect();
    let rules = rules
        .iter()
        .map(|id| json!({ "id": id, "shortDescription": message(&id.replace('_', " ")) }));
    let notification =
        |level: &str, text: &str| json!({ "level": level, "message": message(text) });
    let mut notifications = Vec::new();
    if !review.is_complete() {
        notifications.push(notification("error", &words::summary(review)));
    }
    notifications.extend(review.failures.iter().map(|text| notification("error", text)));
    notifications.extend(review.coverage.iter().filter(|file| file.is_gap).map(|file| {
        notification("warning", &format!("{}: {}", file.path, words::coverage_line(file)))
    }));
    notifications.extend(review.notices.iter().map(|text| notification("note", text)));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "prelook",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            } },
            "invocations": [{
                "executionSuccessful": review.is_complete(),
                "toolExecutionNotifications": notifications,
            }],
            "results": review.findings.iter().map(result).collect::<Value>(),
            "properties": { "verdict": review.verdict(), "base": review.base },
        }],
    })
}

fn rule(finding: &Finding) -> String {
    let id = finding.category.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if id.is_empty() { "other".into() } else { id }
}

/// SARIF reads `[text](target)` as a link in plain messages too.
fn message(text: &str) -> Value {
    json!({ "text": plain(text).replace("](", "] (") })
}

fn result(finding: &Finding) -> Value {
    let level = match finding {
        _ if finding.is_blocking() => "error",
        _ if finding.fails_at(Severity::P2) => "warning",
        _ => "note",
    };
    let mut text = format!("{}\n\n{}", one_line(&finding.title), finding.body);
    if !finding.trigger.is_empty() {
        text += &format!("\n\nTrigger: {}", finding.trigger);
    }
    let mut explanation = message(text.trim_end());
    explanation["markdown"] = finding_markdown(finding).into();
    // SARIF has no old side, so removed lines are reported where they stood.
    let range = if finding.side == Side::Old { finding.anchor.range } else { finding.range };
    let related = finding.also_at.iter().enumerate().map(|(id, place)| {
        json!({ "id": id, "physicalLocation": physical(&place.path, place.range), "message": message(&place.note) })
    });
    let mut result = json!({
        "ruleId": rule(finding),
        "level": level,
        "message": explanation,
        "locations": [{ "physicalLocation": physical(&finding.path, range) }],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": { "prelookId/v1": finding.id },
        "baselineState": if finding.is_new { "new" } else { "unchanged" },
        "properties": {
            "severity": finding.severity,
            "kind": finding.kind,
            "standing": finding.standing,
            "confidence": finding.confidence,
            "shown": finding.shown,
        },
    });
    if let Some(fix) = &finding.fix {
        result["fixes"] = json!([{ "artifactChanges": changes(fix) }]);
    }
    result
}

fn artifact(path: &RepoPath) -> Value {
    let uri = utf8_percent_encode(path.as_str(), IN_URI).to_string();
    json!({ "uri": uri, "uriBaseId": "%SRCROOT%" })
}

fn physical(path: &RepoPath, range: LineRange) -> Value {
    let region = json!({ "startLine": range.start, "endLine": range.end });
    json!({ "artifactLocation": artifact(path), "region": region })
}

fn changes(fix: &Fix) -> Value {
    let change = |path: &RepoPath| {
        let edits = fix.edits.iter().filter(|edit| edit.path == *path).map(replacement);
        json!({ "artifactLocation": artifact(path), "replacements": edits.collect::<Value>() })
    };
    fix.paths().into_iter().map(change).collect()
}

/// A region of whole lines leaves out the last line end, which a deletion must take too.
fn replacement(edit: &Edit) -> Value {
    let LineRange { start, end } = edit.anchor.range;
    if edit.new.is_empty() {
        return json!({ "deletedRegion": { "startLine": start, "endLine": end + 1, "endColumn": 1 } });
    }
    json!({
        "deletedRegion": { "startLine": start, "endLine": end },
        "insertedContent": { "text": edit.new.join("\n") },
    })
}
