//! The project's own checks, and proofs on request.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Request, Workspace};
use crate::finding::{Events, Finding};

impl Workspace {
    /// Has a test written and run for one finding of the current review, and stores the proof. An
    /// error says why the finding is not proven.
    pub async fn prove(
        &self,
        id: &str,
        request: Request,
        events: Events,
        cancel: CancellationToken,
    ) -> Result<Finding> {
        todo!()
    }
}
