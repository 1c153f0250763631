//! Every setting, defined once. The doc comments are the reference that users read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::KeySource;
use super::{
    CheckSettings, EvidenceSettings, ForgeSettings, Limits, ModelSettings, PublishSettings,
    ReviewSettings,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The branch to compare with. By default: the pull request's target, else the default branch.
    pub base: Option<String>,
    /// The model for every tier, as `provider/name`.
    pub model: Option<String>,
    pub models: ModelSettings,
    /// Where keys and tokens are kept, by the name of their variable.
    pub keys: BTreeMap<String, KeySource>,
    pub review: ReviewSettings,
    pub evidence: EvidenceSettings,
    pub limits: Limits,
    pub checks: CheckSettings,
    pub publish: PublishSettings,
    /// Self-hosted forges.
    pub forge: Vec<ForgeSettings>,
    pub editor: EditorSettings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EditorSettings {
    /// Review after each save.
    pub review_on_save: bool,
    /// How long saves must pause before that review starts, in milliseconds.
    pub save_delay_ms: u64,
    /// The most reviews that saves may start in an hour.
    pub save_reviews_per_hour: u32,
    /// Show code lenses above findings.
    pub code_lens: bool,
}

impl Default for EditorSettings {
    fn default() -> Self {
        Self {
            review_on_save: false,
            save_delay_ms: 2000,
            save_reviews_per_hour: 20,
            code_lens: true,
        }
    }
}
