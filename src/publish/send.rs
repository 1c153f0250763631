//! Carrying out a plan. No write is sent twice: after a doubtful answer, the pull request is read.
//!
//! The summary goes last, so that it takes in whatever could not be posted on its lines.

use std::collections::BTreeMap;

use super::discussion::{Posted, split_drafts};
use super::journal::Journal;
use super::marker::{FindingMarker, Status};
use super::plan::{Fate, is_same_body};
use super::{Discussion, Plan, Session, comment, text};
use crate::forge::{Comment, Error, Failure, Inline, PullRequest, Result};
use crate::report;

/// What became of a plan.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    /// One sentence.
    pub headline: String,
    /// What happened to each finding, and what failed, a line each.
    pub details: Vec<String>,
    /// The pull request's page.
    pub url: String,
    /// False when some of the plan was not carried out.
    pub is_complete: bool,
}

/// `leftovers` are the drafts of an interrupted publish, which a review would release.
pub async fn send(
    mut plan: Plan,
    session: &Session,
    pull: &PullRequest,
    leftovers: &[Comment],
    journal: &Journal,
) -> Receipt {
    let mut sender =
        Sender { session, pull, journal, head: plan.head.clone(), errors: Vec::new(), stop: None };
    let comments: Vec<(String, Inline)> =
        plan.comments().map(|(item, inline)| (item.posted_id.clone(), inline.clone())).collect();
    sender.discard(leftovers).await;
    let mut failed = sender.post_comments(&comments, plan.is_batch).await;

    let mut details = Vec::new();
    let (mut resolved, mut deleted) = (0, 0);
    for posted in &plan.to_resolve {
        let outcome = sender.resolve(posted).await;
        resolved += usize::from(outcome.is_some());
        let outcome = outcome.unwrap_or("is fixed, but its thread could not be updated");
        details.push(format!("{} {}: {outcome}", posted.marker.id, posted.marker.title));
    }
    for posted in &plan.to_delete {
        // The earlier comment stays until the one that replaces it has landed.
        if !failed.contains_key(&posted.marker.id) {
            deleted += usize::from(sender.delete(posted).await);
        }
    }

    for row in plan.summary.iter_mut().flat_map(|summary| &mut summary.rows) {
        if let Some(failure) = failed.get(&row.marker.id) {
            (row.shows_detail, row.marker.is_refused) = (true, *failure == Failure::Rejected);
        }
    }
    let summary = plan.summary_to_write();
    let has_summary = match &summary {
        Some(body) => sender.write_summary(&plan, body).await,
        None => true,
    };
    if sender.errors.is_empty() {
        journal.close().await.ok();
    }

    let posted = comments.len() - failed.len();
    let fates = plan.items.iter().map(|item| {
        let outcome = match (&item.fate, failed.remove(&item.posted_id), has_summary) {
            (Fate::Comment(_), None, _) => "posted on its lines".into(),
            (Fate::Comment(_), Some(Failure::Rejected), true) => {
                "in the summary, as the forge refused its lines".into()
            }
            (Fate::Comment(_), Some(_), true) => {
                "in the summary, as its comment did not arrive".into()
            }
            (Fate::Summary(reason), _, true) => format!("in the summary, as {reason}"),
            (Fate::Comment(_) | Fate::Summary(_), _, false) => "not posted".into(),
            (Fate::HeldBack(reason), ..) => format!("held back, as {reason}"),
            (Fate::NotPosted(reason), ..) => format!("not posted, as {reason}"),
        };
        format!("{} {}: {outcome}", item.id, item.title)
    });
    let details: Vec<String> = fates.chain(details).chain(plan.notices.iter().cloned()).collect();

    let counted =
        |count, noun, verb| (count > 0).then(|| format!("{} {verb}", report::count(count, noun)));
    let verb = if plan.earlier_summary.is_some() { "updated" } else { "posted" };
    let done = [
        counted(posted, "comment", "posted"),
        counted(resolved, "thread", "marked fixed"),
        counted(deleted, "earlier comment", "deleted"),
        (summary.is_some() && has_summary).then(|| format!("summary {verb}")),
    ];
    let done = done.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let held = counted(plan.held_back(), "finding", "held back").map(|held| format!(" ({held})"));
    let name = format!("pull request #{}", pull.number);
    let again = "The review is kept, and publishing again sends only what is missing.";
    let headline = match (sender.errors.first(), done.is_empty()) {
        (None, true) => {
            format!("There is nothing new to publish to {name}{}.", held.unwrap_or_default())
        }
        (None, false) => format!("Published to {name}: {done}{}.", held.unwrap_or_default()),
        (Some(error), true) => format!("Publishing to {name} failed. {error} {again}"),
        (Some(error), false) => format!("Published to {name} in part: {done}. {error} {again}"),
    };
    Receipt {
        headline,
        details: details.into_iter().chain(sender.errors.iter().skip(1).cloned()).collect(),
        url: pull.url.clone(),
        is_complete: sender.errors.is_empty(),
    }
}

struct Sender<'a> {
    session: &'a Session,
    pull: &'a PullRequest,
    journal: &'a Journal,
    head: String,
    errors: Vec<String>,
    /// A failure that every further write would meet too.
    stop: Option<Error>,
}

impl Sender<'_> {
    fn fail(&mut self, error: Error) {
        if !self.errors.contains(&error.message) {
            self.errors.push(error.message.clone());
        }
        if !matches!(error.failure, Failure::Rejected | Failure::Uncertain | Failure::Unsupported) {
            self.stop = Some(error);
        }
    }

    /// Sends one write, and if the answer leaves doubt, looks once whether it `has_landed`.
    async fn attempt(
        &self,
        write: impl Future<Output = Result<()>>,
        has_landed: impl Fn(&Discussion) -> bool,
    ) -> Result<()> {
        if let Some(error) = &self.stop {
            return Err(error.clone());
        }
        match write.await {
            Err(error) if error.failure == Failure::Uncertain => {
                let seen = self.session.discussion(self.pull).await;
                if seen.is_ok_and(|discussion| has_landed(&discussion)) {
                    Ok(())
                } else {
                    Err(error)
                }
            }
            result => result,
        }
    }

    /// A write that makes a comment, with the journal told before it, and after it if in doubt.
    async fn create(
        &self,
        ids: Vec<String>,
        write: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let noted = self.journal.expect(&self.head, ids.clone()).await;
        noted.map_err(|error| Error::new(Failure::Unreachable, format!("{error:#}")))?;
        let result = write.await;
        match &result {
            Err(error) if error.failure == Failure::Uncertain => {
                self.journal.expect(&self.head, ids).await
            }
            _ => self.journal.close().await,
        }
        .ok();
        result
    }

    async fn discard(&mut self, drafts: &[Comment]) {
        for draft in drafts {
            match self.session.forge.discard_draft(self.pull, draft).await {
                Err(error) if error.failure != Failure::Missing => {
                    // A review now would release the draft beside its copy.
                    self.fail(error.clone());
                    self.stop = Some(error);
                    return;
                }
                _ => {}
            }
        }
    }

    /// Gives the findings whose comments did not land, each with the cause.
    async fn post_comments(
        &mut self,
        comments: &[(String, Inline)],
        is_batch: bool,
    ) -> BTreeMap<String, Failure> {
        let mut left: Vec<&(String, Inline)> = comments.iter().collect();
        if is_batch && !left.is_empty() && self.stop.is_none() {
            let Err(error) = self.post_batch(comments).await else { return BTreeMap::new() };
            let mut may_retry = error.failure == Failure::Rejected;
            if matches!(error.failure, Failure::Rejected | Failure::Uncertain) {
                match self.session.discussion(self.pull).await {
                    Ok(seen) => left.retain(|(id, _)| !seen.has_comment(id, &self.head)),
                    Err(_) => may_retry = false,
                }
                if !left.is_empty()
                    && let Ok(drafts) = self.session.drafts(self.pull).await
                {
                    self.discard(&split_drafts(drafts).0).await;
                }
            }
            if !may_retry && !left.is_empty() {
                self.fail(error);
                return left.into_iter().map(|(id, _)| (id.clone(), Failure::Uncertain)).collect();
            }
        }
        let mut failed = BTreeMap::new();
        for (id, inline) in left {
            let write =
                self.create(vec![id.clone()], self.session.forge.post_inline(self.pull, inline));
            if let Err(error) = self.attempt(write, |seen| seen.has_comment(id, &self.head)).await {
                failed.insert(id.clone(), error.failure);
                if error.failure != Failure::Rejected {
                    self.fail(error);
                }
            }
        }
        failed
    }

    async fn post_batch(&self, comments: &[(String, Inline)]) -> Result<()> {
        let (ids, inlines): (Vec<String>, Vec<Inline>) = comments.iter().cloned().unzip();
        let findings = report::count(ids.len(), "finding");
        let body = format!("prelook has {findings} on `{}`.", text::short(&self.head));
        self.create(ids, self.session.forge.post_review(self.pull, &body, &inlines)).await
    }

    /// Resolves the thread where the forge lets us, and says in its comment that it is fixed. That
    /// mark is how a later run tells a person's reopening from a thread never resolved.
    async fn resolve(&mut self, posted: &Posted) -> Option<&'static str> {
        let (forge, thread) = (&self.session.forge, &posted.thread);
        let now =
            |seen: &Discussion| seen.threads().find(|own| own.thread.id == thread.id).cloned();
        let is_resolved = |seen: &Discussion| now(seen).is_some_and(|own| own.thread.is_resolved);
        let was_resolved = match self.attempt(forge.resolve(self.pull, thread), is_resolved).await {
            Ok(()) => true,
            Err(error) if matches!(error.failure, Failure::Unsupported | Failure::Forbidden) => {
                false
            }
            Err(error) => {
                self.fail(error);
                return None;
            }
        };
        let marker = FindingMarker { status: Status::Fixed, was_resolved, ..posted.marker.clone() };
        let body = comment::fixed(&thread.first.body, &marker, &self.head, self.session.rules());
        let is_marked =
            |seen: &Discussion| now(seen).is_some_and(|own| own.marker.status == Status::Fixed);
        match self.attempt(forge.edit(self.pull, thread, &body), is_marked).await {
            Ok(()) if was_resolved => Some("is fixed; its thread is resolved"),
            Ok(()) => {
                Some("is fixed; its comment says so, as the forge would not resolve the thread")
            }
            Err(error) => {
                self.fail(error);
                None
            }
        }
    }

    async fn delete(&mut self, posted: &Posted) -> bool {
        let is_gone =
            |seen: &Discussion| !seen.threads().any(|own| own.thread.id == posted.thread.id);
        let result =
            self.attempt(self.session.forge.delete(self.pull, &posted.thread), is_gone).await;
        result.map_err(|error| self.fail(error)).is_ok()
    }

    async fn write_summary(&mut self, plan: &Plan, body: &str) -> bool {
        let forge = &self.session.forge;
        let write = async {
            match &plan.earlier_summary {
                Some(thread) => forge.edit(self.pull, thread, body).await,
                None => self.create(Vec::new(), forge.post_comment(self.pull, body)).await,
            }
        };
        let is_there = |seen: &Discussion| {
            seen.summary.as_ref().is_some_and(|(own, _)| is_same_body(&own.first.body, body))
        };
        let result = self.attempt(write, is_there).await;
        result.map_err(|error| self.fail(error)).is_ok()
    }
}
