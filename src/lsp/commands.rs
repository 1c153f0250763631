//! What each command starts, and on which repository and finding.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::arguments::{Arguments, Name};
use super::repository::Repository;
use super::reviewing::Cause;
use super::session::{Handle, Session};
use super::{pages, uri};
use crate::change::RepoPath;
use crate::finding::Finding;
use crate::report;

impl Session {
    /// Does the part of a command that later ones must wait for, and spawns the rest.
    pub async fn execute(self: &Arc<Self>, name: Name, arguments: Arguments) -> Result<()> {
        let file = arguments.uri.as_ref().and_then(uri::to_file);
        let file = file.or_else(|| self.state().active_file());
        let handle = self.repository_for(&arguments, file.clone()).await?;
        let path = file.and_then(|file| RepoPath::under(handle.workspace.root(), &file));
        let finding = |among| handle.finding(&arguments, path.as_ref(), among);
        let own = handle.clone();
        match name {
            Name::Review => handle.review(arguments, Vec::new(), Cause::Command).await?,
            Name::ReviewFile => {
                let path = path.context("Open a file of the repository to review it.")?;
                handle.review(arguments, vec![path], Cause::Command).await?;
            }
            Name::Cancel => handle.cancel().await?,
            Name::ShowReport => self.spawn(own.show_report()),
            Name::ShowAll => handle.show_all().await?,
            Name::Clear => handle.clear().await?,
            Name::Apply if arguments.ids.is_empty() => {
                self.spawn(own.apply(Some(vec![finding(Among::Open)?.id])))
            }
            Name::Apply => self.spawn(own.apply(Some(arguments.ids))),
            Name::ApplyAll => self.spawn(own.apply(None)),
            Name::Applied => {
                handle.choose(&Vec::from_iter(arguments.ids.into_iter().chain(arguments.id)))
            }
            Name::Dismiss => handle.dismiss(&finding(Among::Open)?, &arguments.reason).await?,
            Name::Restore => handle.restore(finding(Among::Dismissed)?).await?,
            Name::TeamRule => {
                let dismissed = |error| finding(Among::Dismissed).map_err(|_| error);
                self.spawn(own.team_rule(finding(Among::Open).or_else(dismissed)?));
            }
            Name::CopyForAgent => self.spawn(own.copy_for_agent(finding(Among::Open)?)),
            Name::Prove => handle.prove(finding(Among::Open)?).await?,
            Name::AddProof => self.spawn(own.add_proof(finding(Among::Open)?)),
            Name::Publish => self.spawn(own.publish(arguments.leave_out, arguments.allow_stale)),
            Name::ConfirmPublish => self.spawn(own.confirm_publish(arguments.plan)),
        }
        Ok(())
    }

    /// The repository of the finding, else of the file, else of the editor's first folder.
    async fn repository_for(
        self: &Arc<Self>,
        arguments: &Arguments,
        file: Option<PathBuf>,
    ) -> Result<Handle> {
        if let Some(id) =
            arguments.id.as_ref().or(arguments.ids.first()).filter(|_| arguments.uri.is_none())
        {
            let has_it = |repository: &&Repository| {
                repository
                    .open_findings()
                    .chain(repository.dismissed())
                    .any(|own| own.id.starts_with(id))
            };
            let state = self.state();
            let mut holders = state.served().filter(has_it);
            if let (Some(repository), None) = (holders.next(), holders.next()) {
                return Ok(self.handle(repository));
            }
        }
        let mut places: Vec<PathBuf> = file.into_iter().collect();
        if arguments.uri.as_ref().and_then(uri::to_path).is_none() {
            let state = self.state();
            places.extend(state.documents.folders.on_disk().cloned());
            places.extend(state.served().map(|repository| repository.root().to_owned()));
        }
        if places.is_empty() {
            places.extend(std::env::current_dir());
        }
        let mut first_error = None;
        for place in places {
            match self.repository_at(&place).await {
                Ok(handle) => return Ok(handle),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!("Open a file in a git repository first.")))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Among {
    Open,
    Dismissed,
}

impl Handle {
    /// The finding that the arguments name.
    fn finding(
        &self,
        arguments: &Arguments,
        path: Option<&RepoPath>,
        among: Among,
    ) -> Result<Finding> {
        self.view(|view| {
            let repository = view.repository;
            let (all, kind): (Vec<&Finding>, _) = match among {
                Among::Open => (repository.open_findings().collect(), "open"),
                Among::Dismissed => (repository.dismissed().collect(), "dismissed"),
            };
            if let Some(id) = &arguments.id {
                let mut named =
                    all.iter().filter(|finding| !id.is_empty() && finding.id.starts_with(id));
                return match (named.next(), named.next()) {
                    (Some(&finding), None) => Ok(finding.clone()),
                    (Some(_), Some(_)) => bail!(
                        "Several findings have an id that begins with `{id}`. Give more of it."
                    ),
                    (None, _) => {
                        bail!("No {kind} finding has the id `{id}`. The report lists them.")
                    }
                };
            }
            let visible = all
                .iter()
                .copied()
                .filter(|finding| among == Among::Dismissed || repository.is_shown(finding));
            let here = path.zip(arguments.line).and_then(|(path, line)| {
                view.on_rows(visible, path, line..=line).first().map(|located| located.finding)
            });
            let last =
                all.iter().find(|finding| Some(&finding.id) == repository.last_dismissed.as_ref());
            let fallback = last
                .or(all.first().filter(|_| all.len() == 1))
                .filter(|_| among == Among::Dismissed);
            let found = here.or(fallback.copied()).cloned();
            found.with_context(|| {
                format!("There is no {kind} finding on this line. Move to one, or give its id.")
            })
        })
    }

    async fn show_report(self) -> Result<()> {
        self.load_or_tell().await;
        let review = self.with(|repository, _| repository.review.clone());
        let review = review.context("This branch has no review yet. Run a review first.")?;
        pages::show(self.editor(), &self.workspace, "report", report::markdown(&review)).await
    }

    async fn show_all(&self) -> Result<()> {
        self.blocking(|workspace| workspace.show_all()).await?;
        self.load().await
    }

    async fn clear(&self) -> Result<()> {
        self.stop().await;
        self.blocking(|workspace| workspace.clear()).await?;
        self.load().await
    }

    async fn cancel(&self) -> Result<()> {
        if self.stop().await {
            return Ok(());
        }
        let is_elsewhere = self.blocking(|workspace| workspace.cancel()).await?;
        self.editor().inform(if is_elsewhere {
            "The review was asked to stop."
        } else {
            "No review is running."
        });
        Ok(())
    }
}
