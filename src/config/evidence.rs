//! Settings for what a model is shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvidenceSettings {
    /// Globs of files that are not reviewed.
    pub skip: Vec<String>,
    /// Files of rules, besides the usual ones such as `AGENTS.md`.
    pub rules: Vec<String>,
}

impl Default for EvidenceSettings {
    fn default() -> Self {
        Self { skip: Vec::new(), rules: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Changed files that are considered.
    pub files_considered: u32,
    /// Changed files that are reviewed.
    pub files_reviewed: u32,
    /// Characters of diff that are reviewed.
    pub diff_chars: u64,
    /// Tokens in one packet.
    pub packet_tokens: u32,
    /// Bytes in one file.
    pub file_bytes: u64,
    /// Lines of rules, in all.
    pub rules_lines: u32,
    /// Characters of the pull request's earlier threads.
    pub thread_chars: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            files_considered: 150,
            files_reviewed: 70,
            diff_chars: 200_000,
            packet_tokens: 32_000,
            file_bytes: 2_000_000,
            rules_lines: 500,
            thread_chars: 24_000,
        }
    }
}
