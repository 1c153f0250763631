//! Planning and sending the current review to its pull request.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::config::Overrides;
pub use crate::publish::Receipt;

#[derive(Clone, Debug, Default)]
pub struct PublishOptions {
    pub overrides: Overrides,
    /// Findings to leave out, each by any unique beginning of its id.
    pub leave_out: Vec<String>,
    /// Post findings whose pushed code has since changed, in the summary.
    pub allow_stale: bool,
    /// Publish to a closed or merged pull request without being asked.
    pub include_closed: bool,
}

/// A plan that awaits the user's consent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    /// Names exactly this plan, for [`Workspace::confirm_publish`].
    pub id: String,
    /// All that would be sent, and what is held back.
    pub markdown: String,
    /// Holds `markdown`.
    pub file: PathBuf,
    /// One sentence: the question to ask, or why there is nothing to send.
    pub headline: String,
    /// There is nothing to send, so nothing awaits consent.
    pub is_empty: bool,
    pub is_closed: bool,
    /// How many findings are held back because their code differs on the pull request.
    pub held_back: usize,
    /// The id and title of each finding that would be posted, and so can be left out.
    pub findings: Vec<(String, String)>,
}

impl Workspace {
    /// Plans, and keeps the plan as the one that awaits consent. Writes nothing to the forge.
    pub async fn plan_publish(&self, options: PublishOptions) -> Result<Proposal> {
        todo!()
    }

    /// The plan that awaits consent, from whichever process, while its review is the current one.
    /// Creates no store.
    pub fn awaiting_plan(&self) -> Result<Option<Proposal>> {
        todo!()
    }

    /// Forgets the plan that awaits consent, as when the user says no.
    pub fn discard_plan(&self) -> Result<()> {
        todo!()
    }

    /// Sends exactly the plan that awaits consent, which must be `id` if that is given. An error
    /// means that it was refused, and that nothing was sent.
    pub async fn confirm_publish(&self, id: Option<&str>) -> Result<Receipt> {
        todo!()
    }

    /// Publishes the review that has just ended, unasked. `wish` is `--publish` or `--no-publish`;
    /// with neither, the trusted `publish.auto` decides. `None` means that it was not to publish.
    pub async fn publish_after_review(
        &self,
        overrides: &Overrides,
        wish: Option<bool>,
    ) -> Result<Option<Receipt>> {
        todo!()
    }
}
