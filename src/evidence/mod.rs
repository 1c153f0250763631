//! What the model should see, within a budget.
//!
//! Every call blocks, and every text that leaves here is masked.

mod hop;

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::change::{LineRange, RepoPath, Snapshot, Tree};
use crate::config::Settings;
use crate::finding::{Coverage, Finding};
use crate::git::Repo;

/// What evidence is drawn from. Cloning is cheap.
#[derive(Clone)]
pub struct Sources {
    pub repo: Repo,
    pub snapshot: Arc<Snapshot>,
    /// The repository at the change's end.
    pub tree: Arc<dyn Tree>,
    /// Where rules are read: the target branch, or `tree` where the user trusts it.
    pub rules: Arc<dyn Tree>,
    pub settings: Arc<Settings>,
    /// What the change is for, as pairs of a label and a text: `--intent`, the pull request's
    /// description, its issue and its threads. The branch's own messages are added to these.
    pub intent: Vec<(String, String)>,
    /// Leave out all but the changed lines and three around them, to measure what the rest earns.
    pub diff_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    Rules,
    Intent,
    Unit,
    Definition,
    Caller,
    Test,
    Related,
    History,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub kind: ItemKind,
    pub path: Option<RepoPath>,
    pub range: Option<LineRange>,
    /// Why it is here, such as "calls `total`".
    pub why: String,
    /// As the model sees it.
    pub text: String,
}

/// A changed function, type or other item, or a hunk of a file with no grammar.
#[derive(Clone, Debug)]
pub struct Unit {
    pub path: RepoPath,
    /// Such as `Cart.total`; empty for a hunk.
    pub name: String,
    /// In the new text; `None` for a removed item.
    pub range: Option<LineRange>,
    /// In the old text; `None` for an added item.
    pub old_range: Option<LineRange>,
    /// A digest of its path, its old and new text, and its own definitions, callers, tests and
    /// rules. Line numbers, history and intent have no part in it. No two units share one.
    pub key: String,
}

/// Units that belong together, with their evidence.
#[derive(Clone, Debug)]
pub struct Packet {
    /// Indices into [`Evidence::units`].
    pub units: Vec<usize>,
    pub items: Vec<Item>,
    pub tokens: u32,
    /// What the budget cut, without its text.
    pub left_out: Vec<Item>,
}

pub struct Evidence {
    pub sources: Sources,
    /// The riskiest first. None is larger than the budget given to [`Evidence::gather`].
    pub units: Vec<Unit>,
    /// One entry for each changed file, as it will end if every call succeeds.
    pub coverage: Vec<Coverage>,
    pub notices: Vec<String>,
}

impl Evidence {
    /// Finds the units and what their keys depend on. History waits for [`Evidence::pack`].
    pub fn gather(sources: Sources, packet_tokens: u32) -> Result<Self> {
        todo!()
    }

    /// Packs these units, each into one packet, with their evidence of these kinds.
    pub fn pack(&self, units: &[usize], kinds: &[ItemKind], packet_tokens: u32) -> Vec<Packet> {
        todo!()
    }

    /// Evidence for one claim: its unit and imports, its other places, the definitions of the names
    /// that it mentions, the callers, the rules and the blame.
    pub fn for_claim(&self, finding: &Finding, tokens: u32) -> Vec<Item> {
        todo!()
    }
}

/// The items as a part of a prompt, fenced so that no text in them can pass for an instruction.
pub fn render(items: &[Item]) -> String {
    todo!()
}

/// An estimate that errs on the high side.
pub fn tokens(text: &str) -> u32 {
    todo!()
}
