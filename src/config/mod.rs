//! Layered settings, trust, and the environment.
//!
//! No other module reads an environment variable.

mod checks;
mod env;
mod evidence;
pub mod keys;
mod models;
mod publish;
mod review;
mod settings;

use std::path::Path;

pub use checks::*;
pub use env::Env;
pub use evidence::*;
pub use models::*;
pub use publish::*;
pub use review::*;
pub use settings::*;

/// The settings in force for one repository.
#[derive(Clone, Debug)]
pub struct Config {
    pub settings: Settings,
    pub env: Env,
    /// Whether the user approved the working copy's `.prelook.toml` as it is now.
    pub is_trusted: bool,
    /// What was ignored and why, a sentence each.
    pub notices: Vec<String>,
}

/// What one caller lays over the files, in the shape of [`Settings`].
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// From the editor, which counts as the repository.
    pub editor: serde_json::Value,
    /// From flags, which count as the user.
    pub flags: serde_json::Value,
}

/// A repository's part in the settings.
#[derive(Clone, Debug)]
pub struct RepoSettings<'a> {
    pub root: &'a Path,
    /// What a profile may match: the folder's name and the remotes' `owner/name`.
    pub names: Vec<String>,
    /// `.prelook.toml` as the work tree has it.
    pub working: Option<Vec<u8>>,
    /// `.prelook.toml` as the target branch has it.
    pub target: Option<Vec<u8>>,
}

impl Config {
    pub const FILE: &str = ".prelook.toml";

    /// Merges every layer. Blocks.
    pub fn load(
        env: &Env,
        repo: Option<&RepoSettings<'_>>,
        overrides: &Overrides,
    ) -> anyhow::Result<Self> {
        todo!()
    }
}
