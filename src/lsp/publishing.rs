//! Showing the plan, getting consent, and sending it.

use anyhow::Result;
use tower_lsp_server::gen_lsp_types::MessageType;

use super::actions::short;
use super::pages;
use super::progress::Progress;
use super::session::Handle;
use crate::forge::{SELF_HOSTED, UnknownHost};
use crate::workspace::{Proposal, PublishOptions, Receipt};

const UNANSWERED: &str = "Nothing is sent yet. To send this plan, choose the code action \
    \"Confirm: publish the plan\", or run prelook.confirmPublish.";

enum Answer {
    Publish,
    LeaveOut(String),
    Cancel,
}

impl Handle {
    pub async fn publish(self, mut leave_out: Vec<String>, allow_stale: bool) -> Result<()> {
        loop {
            let proposal = match self.plan(&leave_out, allow_stale).await {
                Ok(proposal) => proposal,
                Err(error) => {
                    self.declare_host(error).await?;
                    continue;
                }
            };
            if proposal.is_empty {
                self.editor().inform(&proposal.headline);
                return Ok(());
            }
            pages::show(self.editor(), &self.workspace, "plan", proposal.markdown.clone()).await?;
            match self.ask_consent(&proposal).await {
                Some(Answer::Publish) => return self.confirm_publish(Some(proposal.id)).await,
                Some(Answer::LeaveOut(id)) => leave_out.push(id),
                Some(Answer::Cancel) => return self.discard(proposal.id).await,
                None => {
                    self.editor().inform(UNANSWERED);
                    return Ok(());
                }
            }
        }
    }

    pub async fn confirm_publish(self, plan: Option<String>) -> Result<()> {
        let progress = Progress::begin(self.editor(), "Publishing", false);
        let receipt = self.workspace.confirm_publish(plan.as_deref()).await?;
        drop(progress);
        self.tell_receipt(&receipt);
        self.load().await
    }

    /// After a review, where trusted settings ask for it.
    pub async fn publish_if_set(&self) -> Result<()> {
        let overrides = self.with(|repository, _| repository.overrides.clone());
        if let Some(receipt) = self.workspace.publish_after_review(&overrides, None).await? {
            self.tell_receipt(&receipt);
        }
        Ok(())
    }

    async fn plan(&self, leave_out: &[String], allow_stale: bool) -> Result<Proposal> {
        let _progress = Progress::begin(self.editor(), "Planning what to publish", false);
        // A fix that was applied a moment ago is to be left out.
        self.load().await?;
        let overrides = self.with(|repository, _| repository.overrides.clone());
        let options = PublishOptions { overrides, leave_out: leave_out.to_vec(), allow_stale };
        let proposal = self.workspace.plan_publish(options).await?;
        self.load().await?;
        Ok(proposal)
    }

    /// Gives the error back, unless it is an unknown host that the user now declares.
    async fn declare_host(&self, error: anyhow::Error) -> Result<()> {
        let host: UnknownHost = error.downcast()?;
        let names = SELF_HOSTED.map(|(name, _)| name);
        let Some(index) = self.editor().ask(&host.question(), &names).await else {
            return Err(host.into());
        };
        let (_, kind) = SELF_HOSTED[index];
        self.editor().inform(&self.blocking(move |_| host.declare(kind)).await?);
        Ok(())
    }

    async fn ask_consent(&self, proposal: &Proposal) -> Option<Answer> {
        let choices = ["Publish", "Cancel", "Leave a finding out…"];
        let choices = &choices[..if proposal.findings.is_empty() { 2 } else { 3 }];
        match self.editor().ask(&proposal.headline, choices).await? {
            0 => Some(Answer::Publish),
            1 => Some(Answer::Cancel),
            _ => {
                let titles =
                    proposal.findings.iter().map(|(id, title)| format!("{} ({id})", short(title)));
                let titles: Vec<String> = titles.collect();
                let titles: Vec<&str> = titles.iter().map(String::as_str).collect();
                let index = self.editor().ask("Which finding is left out?", &titles).await?;
                Some(Answer::LeaveOut(proposal.findings.get(index)?.0.clone()))
            }
        }
    }

    /// A newer plan is not the one that the user refused.
    async fn discard(&self, id: String) -> Result<()> {
        self.blocking(move |workspace| match workspace.awaiting_plan()? {
            Some(plan) if plan.id == id => workspace.discard_plan(),
            _ => Ok(()),
        })
        .await?;
        self.editor().inform("Nothing was sent.");
        self.load().await
    }

    fn tell_receipt(&self, receipt: &Receipt) {
        for detail in &receipt.details {
            self.editor().log(detail);
        }
        let kind = if receipt.is_complete { MessageType::Info } else { MessageType::Warning };
        self.editor().show(kind, &format!("{} {}", receipt.headline, receipt.url));
    }
}
