//! Settings for the project's own commands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckSettings {
    /// Linters. `{files}` stands for the changed files.
    pub lint: Vec<String>,
    /// Test commands.
    pub test: Vec<String>,
    /// Runs the one test file `{file}`, which a model wrote.
    pub prove: Option<String>,
}
