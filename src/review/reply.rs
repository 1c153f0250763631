//! What a model is asked to return, and a forgiving reading of what it does return.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::finding::{Kind, Severity};
use crate::secrets;

/// Past this many findings in one reply, a model is rambling.
const MOST_FINDINGS: usize = 100;
const MOST_FROM_LOCAL: usize = 5;
const TITLE_CHARS: usize = 200;
const PROSE_CHARS: usize = 4000;

/// A finding as a model states it, before any of it is believed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub at: Quote,
    pub kind: Kind,
    pub severity: Severity,
    pub category: String,
    pub title: String,
    pub body: String,
    pub trigger: String,
    pub confidence: f64,
    pub also_at: Vec<Quote>,
    pub more_edits: Vec<Quote>,
}

/// A place as a model names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub path: String,
    /// A hint.
    pub line: i64,
    pub text: String,
    pub replacement: Option<String>,
    pub note: String,
}

/// A remark for the overview.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Quote,
    pub is_strength: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub candidates: Vec<Candidate>,
    /// The titles of the entries that could not be read.
    pub malformed: Vec<String>,
    pub summary: String,
    pub notes: Vec<Note>,
}

/// An object in the dialect that every provider takes: closed, with each key required.
pub fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

pub fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

pub fn nullable(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "type": "null" }] })
}

pub fn one_of(names: &[&str]) -> Value {
    json!({ "type": "string", "enum": names })
}

pub fn findings_schema(summarises: bool) -> Value {
    let (string, line) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let finding = object(json!({
        "path": string,
        "line": line,
        "quote": string,
        "title": string,
        "body": string,
        "trigger": string,
        "kind": one_of(&["defect", "test_gap", "question", "nit"]),
        "severity": one_of(&Severity::ALL.map(Severity::as_str)),
        "category": string,
        "confidence": { "type": "number" },
        "replacement": nullable(string.clone()),
        "more_edits": list(object(json!({ "path": string, "line": line, "quote": string, "replacement": string }))),
        "also_at": list(object(json!({ "path": string, "line": line, "quote": string, "note": string }))),
    }));
    let mut properties = json!({ "findings": list(finding) });
    if summarises {
        let kind = one_of(&["strength", "risk"]);
        properties["summary"] = string.clone();
        properties["notes"] =
            list(object(json!({ "kind": kind, "path": string, "line": line, "note": string })));
    }
    object(properties)
}

/// Cuts a findings schema down for a local model. Held to a schema, a small model tends to fill an
/// open list until its output runs out, and local servers do enforce bounds.
pub fn bound(schema: &mut Value) {
    let item = &mut schema["properties"]["findings"]["items"];
    let mut fields = item["properties"].take();
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, field| field["type"] != "array");
    }
    *item = object(fields);
    let fields = schema["properties"].as_object_mut().into_iter().flat_map(Map::values_mut);
    for list in fields.filter(|field| field["type"] == "array") {
        list["maxItems"] = MOST_FROM_LOCAL.into();
    }
}

impl Reading {
    /// An error if the reply cannot be taken to mean what it lists, least of all "nothing found".
    pub fn parse(reply: &Value) -> Result<Self, String> {
        let entries = reply["findings"].as_array().ok_or("the reply holds no list of findings")?;
        if entries.len() > MOST_FINDINGS {
            return Err(format!("the reply lists more than {MOST_FINDINGS} findings"));
        }
        let mut reading =
            Self { summary: prose(&reply["summary"], PROSE_CHARS), ..Self::default() };
        for entry in entries {
            match Candidate::parse(entry) {
                Some(candidate) => reading.candidates.push(candidate),
                None => reading.malformed.push(prose(&entry["title"], TITLE_CHARS)),
            }
        }
        if reading.candidates.is_empty() && !reading.malformed.is_empty() {
            return Err(
                "no finding in the reply has a path, a quote, a title and a severity".into()
            );
        }
        let note =
            |entry| Note { at: Quote::parse(entry), is_strength: entry["kind"] == "strength" };
        reading.notes = each(&reply["notes"]).map(note).filter(|n| !n.at.note.is_empty()).collect();
        Ok(reading)
    }
}

impl Candidate {
    fn parse(entry: &Value) -> Option<Self> {
        let at = Quote::parse(entry);
        let title = title(&entry["title"]);
        let mut severity = Severity::parse(entry["severity"].as_str()?)?;
        let kind = match slug(&entry["kind"]).as_str() {
            "test_gap" => Kind::TestGap,
            "question" => Kind::Question,
            "nit" => Kind::Nit,
            _ if severity == Severity::Nit => Kind::Nit,
            _ => Kind::Defect,
        };
        // Only a defect can block, so no other kind may wear a blocking severity.
        match kind {
            Kind::Defect => {}
            Kind::Nit => severity = Severity::Nit,
            Kind::TestGap | Kind::Question => severity = severity.max(Severity::P2),
        }
        let confidence = number(&entry["confidence"]).unwrap_or(0.5);
        let category = Some(slug(&entry["category"])).filter(|category| !category.is_empty());
        (!at.path.is_empty() && !at.text.trim().is_empty() && !title.is_empty()).then(|| Self {
            at,
            kind,
            severity,
            category: category.unwrap_or_else(|| "correctness".into()),
            title,
            body: prose(&entry["body"], PROSE_CHARS),
            trigger: prose(&entry["trigger"], PROSE_CHARS),
            confidence: if confidence > 1.0 { confidence / 100.0 } else { confidence }
                .clamp(0.0, 1.0),
            also_at: each(&entry["also_at"]).map(Quote::parse).collect(),
            more_edits: each(&entry["more_edits"]).map(Quote::parse).collect(),
        })
    }
}

impl Quote {
    fn parse(entry: &Value) -> Self {
        let code = |value: &Value| value.as_str().map(|text| secrets::mask(text).into_owned());
        Self {
            path: entry["path"].as_str().unwrap_or_default().trim().to_owned(),
            line: number(&entry["line"]).unwrap_or(1.0).clamp(0.0, f64::from(u32::MAX)) as i64,
            text: code(&entry["quote"]).unwrap_or_default(),
            replacement: code(&entry["replacement"]),
            note: prose(&entry["note"], PROSE_CHARS),
        }
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().take(MOST_FINDINGS)
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok().filter(|n: &f64| n.is_finite()))
}

/// A model's words, masked and of a bounded length.
pub fn prose(value: &Value, most_chars: usize) -> String {
    let text = secrets::mask(value.as_str().unwrap_or_default().trim());
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}

pub fn title(value: &Value) -> String {
    prose(value, TITLE_CHARS).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `Data loss` as `data_loss`.
pub fn slug(value: &Value) -> String {
    let text = prose(value, 40).to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{LineRange, RepoPath, Text};
    use crate::finding::Finding;
    use crate::fuzz::fuzz;
    use crate::review::refute::Hearing;

    fn good() -> Value {
        json!({ "path": "a.py", "line": "3", "quote": "x", "severity": "p1", "title": "Two\nlines",
                "category": "Data loss", "confidence": 90 })
    }

    #[test]
    fn keeps_the_good_findings_beside_a_malformed_one() {
        let reading =
            Reading::parse(&json!({ "findings": [{ "title": "Bad" }, good(), 7] })).unwrap();
        let Candidate { at, title, category, confidence, kind, .. } = &reading.candidates[0];
        assert_eq!((at.line, title.as_str(), category.as_str()), (3, "Two lines", "data_loss"));
        assert_eq!((*confidence, *kind), (0.9, Kind::Defect));
        assert_eq!(reading.malformed, ["Bad", ""]);
    }

    #[test]
    fn a_bounded_schema_has_no_open_list() {
        let mut schema = findings_schema(true);
        bound(&mut schema);
        let text = schema.to_string();
        assert_eq!((text.matches("\"array\"").count(), text.matches("maxItems").count()), (2, 2));
        assert!(!text.contains("more_edits") && text.contains("replacement"));
    }

    #[test]
    fn rubbish_never_reads_as_nothing_found() {
        for reply in
            [json!({}), json!({ "findings": null }), json!({ "findings": [{}] }), json!([])]
        {
            assert!(Reading::parse(&reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn any_value_in_any_field_gives_a_sound_candidate_or_none() {
        let odd = [json!(null), json!(-1e300), json!("NaN"), json!([[]]), json!("é".repeat(5000))];
        let fields = findings_schema(false)["properties"]["findings"]["items"]["required"].clone();
        for (field, value) in each(&fields).flat_map(|field| odd.iter().map(move |v| (field, v))) {
            let mut entry = good();
            entry[field.as_str().unwrap()] = value.clone();
            if let Some(candidate) = Candidate::parse(&entry) {
                assert!((0.0..=1.0).contains(&candidate.confidence) && candidate.at.line >= 0);
                assert!(candidate.title.chars().count() <= TITLE_CHARS + 1);
            }
        }
    }

    #[test]
    fn fuzz_replies_account_for_each_finding_and_can_be_stored() {
        let words = ["nit", "question", "test gap", "P0", "critical", "kind", "line", "%", "\n"];
        let place =
            json!({ "path": "b.py", "line": 2, "quote": "y", "note": "n", "replacement": "z" });
        let mut full = good();
        (full["kind"], full["body"]) = ("defect".into(), "Words.".into());
        (full["also_at"], full["more_edits"]) = (json!([place]), json!([place]));
        let reply = json!({ "findings": [full, good()], "summary": "s", "notes": [place] });
        fuzz(500, |case| {
            let mut reply = reply.clone();
            let part = case.pick(&["", "/findings", "/findings/0"]);
            let part = reply.pointer_mut(part).unwrap();
            *part = case.damage_json(part, &words);
            let Ok(reading) = Reading::parse(&reply) else { return };
            let listed = reply["findings"].as_array().unwrap().len();
            assert_eq!(reading.candidates.len() + reading.malformed.len(), listed);
            assert_eq!(reading.candidates.is_empty(), listed == 0);
            for Candidate { at, kind, severity, title, confidence, .. } in &reading.candidates {
                assert!(*kind == Kind::Defect || *severity > Severity::P1);
                assert!((0.0..=1.0).contains(confidence) && u32::try_from(at.line).is_ok());
                assert!((1..=TITLE_CHARS + 1).contains(&title.chars().count()));
                assert!(!title.contains(['\n', '\r']) && !at.text.trim().is_empty());
            }
            serde_json::from_str::<Reading>(&serde_json::to_string(&reading).unwrap()).unwrap();
        });
    }

    #[test]
    fn fuzz_replies_confirm_a_finding_only_in_so_many_words() {
        let words = ["confirmed", "refuted", "not ", "un", "?", "P0", "verdict", "refuted."];
        let finding =
            Finding::at(&RepoPath::new("a").unwrap(), &Text::new("x\n"), LineRange::line(1));
        let earlier = vec![Finding { id: "earlier".into(), ..finding.clone() }];
        let hearings = [
            Hearing::Remarks(vec![finding.clone(); 2]),
            Hearing::Defect { finding: Box::new(finding), earlier, feedback: String::new() },
        ];
        fuzz(500, |case| {
            let reply = json!({
                "reason": "r", "verdict": case.pick(&words[..2]), "severity": "P2", "title": "t",
                "same_as": 1, "refuted": [2],
            });
            let (reply, hearing) = (case.damage_json(&reply, &words), case.pick(&hearings));
            let Ok(verdicts) = hearing.read(&reply) else { return };
            let said = reply["verdict"].as_str().unwrap().to_lowercase();
            let said = said.trim_matches(|letter: char| !letter.is_alphanumeric());
            assert_eq!(verdicts.len(), hearing.findings().len());
            for verdict in verdicts {
                assert!(said == "confirmed" || (said == "refuted" && verdict.is_refuted));
                assert!(verdict.same_as.is_none_or(|id| id == "earlier"));
                assert!(
                    verdict.title.is_none_or(|title| !title.is_empty() && !title.contains('\n'))
                );
            }
        });
    }
}
