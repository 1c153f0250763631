//! A review as text, Markdown, JSON and SARIF.
//!
//! Pure functions. Paths, code and a model's words are hostile, and stay text in every format.

use crate::finding::{Finding, Review};

/// The whole report.
pub fn markdown(review: &Review) -> String {
    todo!()
}

/// The public JSON of `review --format json`.
pub fn json(review: &Review) -> serde_json::Value {
    todo!()
}

/// One finding in full, as Markdown: the explanation, the trigger, why it stands, its proof, and
/// the fix as a diff.
pub fn finding_markdown(finding: &Finding) -> String {
    todo!()
}

/// One finding as plain text that a coding agent can act on.
pub fn agent_prompt(finding: &Finding) -> String {
    todo!()
}

/// One line on how the review ended. An incomplete review says so first.
pub fn summary(review: &Review) -> String {
    todo!()
}

/// `text` with control characters, other than line feeds and tabs, made visible.
pub fn plain(text: &str) -> String {
    todo!()
}

/// `text` as Markdown that shows it as it is. Only its code spans and blocks keep their meaning.
pub fn escape_markdown(text: &str) -> String {
    todo!()
}

/// A fenced block that `code` cannot end.
pub fn code_block(language: &str, code: &str) -> String {
    todo!()
}

/// `value` as indented JSON that is safe to print.
pub fn json_text(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value)
}
