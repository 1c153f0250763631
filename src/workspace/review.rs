//! Running a review, and making it the current one.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::prepare::Prepared;
use super::{Request, Workspace, unchanged};
use crate::change::{FileStatus, RepoPath, Snapshot, Text};
use crate::evidence::{Evidence, Sources};
use crate::finding::{Event, Events, Review};
use crate::process::blocking;
use crate::review::{self, Asker, Carry, Job};
use crate::store::{Lease, Run, Store};

/// How often a running review looks for another process's wish to stop it.
const CANCEL_POLL: Duration = Duration::from_millis(100);

impl Workspace {
    /// Reviews, and stores the result as the current review. An error means that nothing could be
    /// done, as when another review is running. A review that is cancelled or fails on the way is
    /// returned and stored, incomplete.
    pub async fn review(
        &self,
        request: Request,
        events: Events,
        cancel: CancellationToken,
    ) -> Result<Review> {
        let cancel = cancel.child_token();
        let _stop_when_dropped = cancel.clone().drop_guard();
        let (this, branch) = (self.clone(), request.branch.clone());
        let (store, slot, lease, notices) = blocking(move || this.begin(branch)).await?;
        let review = self.review_into(store, slot, notices, request, events, &cancel);
        holding(lease, &cancel, Box::pin(review)).await
    }

    /// Takes the right to review. A store that cannot be opened does not stop a review.
    pub(super) fn begin(
        &self,
        branch: Option<String>,
    ) -> Result<(Store, String, Lease, Vec<String>)> {
        let slot = match branch {
            Some(branch) => self.slot_of(Some(&branch)),
            None => self.slot()?,
        };
        let leased = |store: Store| store.lease(&slot).map(|lease| (store, lease));
        let ((store, lease), notices) = match self.store().and_then(leased) {
            Ok(opened) => (opened, self.take_store_notices()),
            Err(error) => (leased(Store::in_memory()?)?, vec![not_stored(&error)]),
        };
        let lease = lease.context(
            "A review of this branch is already running. Wait for it, or cancel it where it was started.",
        )?;
        Ok((store, slot, lease, notices))
    }

    async fn review_into(
        &self,
        store: Store,
        slot: String,
        store_notices: Vec<String>,
        request: Request,
        events: Events,
        cancel: &CancellationToken,
    ) -> Result<Review> {
        let (started, started_at) = (Instant::now(), jiff::Timestamp::now().as_second());
        let prepared = self.prepare(&request).await?;
        let Prepared { sources, models, plan, .. } = &prepared;
        let names = models.as_ref().map(|models| plan.model_names(models)).unwrap_or_default();
        events(Event::Started(opening(&sources.snapshot, &names)));
        let (sources, notices) =
            (sources.clone(), [store_notices, prepared.notices.clone()].concat());
        let (paths, branch) = (request.paths.clone(), request.branch.clone());
        let found =
            self.find(prepared, request, store.clone(), slot.clone(), events.clone(), cancel);
        let (mut review, run) = Box::pin(found).await?;
        let this = self.clone();
        blocking(move || {
            this.describe(&mut review, &sources.snapshot, &paths);
            review.branch = branch.or(review.branch);
            review.notices.splice(..0, notices);
            review.started_at = started_at;
            review.timings.total_millis = started.elapsed().as_millis() as u64;
            let review = this.make_current(review, run, &sources, &store, &slot, &paths);
            for finding in review.findings.iter().filter(|finding| finding.shown) {
                events(Event::Finding(Box::new(finding.clone())));
            }
            Ok(review)
        })
        .await
    }

    /// The findings and the coverage: recalled if nothing has changed, and else sought.
    async fn find(
        &self,
        prepared: Prepared,
        request: Request,
        store: Store,
        slot: String,
        events: Events,
        cancel: &CancellationToken,
    ) -> Result<(Review, Run)> {
        let (started, own_store) = (Instant::now(), store.clone());
        let (prepared, request, fingerprint, key, recalled) = blocking(move || {
            let fingerprint = unchanged::fingerprint(&prepared.sources, &request);
            let key = fingerprint.as_ref().and_then(|own| unchanged::key(own, &prepared, &request));
            let wanted = key.clone().filter(|_| !request.fresh);
            let recalled = wanted.and_then(|key| unchanged::recall(&own_store, key));
            Ok((prepared, request, fingerprint, key, recalled))
        })
        .await?;
        if let Some(review) = recalled {
            return Ok((review, Run::default()));
        }
        let Prepared { config, sources, models, plan, .. } = prepared;
        let asker = models
            .map(|models| Arc::new(Asker::new(models, &config.settings.review, cancel.clone())));
        let packet_tokens = plan.packet_tokens;
        let checks = self.start_checks(sources.clone(), &request, &store, &events, cancel);
        let gather = async {
            let evidence = blocking(move || Evidence::gather(sources, packet_tokens)).await?;
            Ok((Arc::new(evidence), started.elapsed().as_millis() as u64))
        };
        let ((evidence, evidence_millis), checks) = tokio::try_join!(gather, checks)?;
        let Request { diagnostics, fresh, skip_refuter, .. } = request;
        let taken = [&diagnostics[..], checks.taken()].concat();
        let job = Job {
            evidence,
            plan,
            asker,
            store,
            slot,
            fingerprint,
            taken,
            fresh,
            skip_refuter,
            events,
        };
        let runtime = tokio::runtime::Handle::current();
        blocking(move || {
            let (mut review, run) = checks.around(&job, || {
                let (review, run) = review::run(&job, &runtime);
                if let Some(key) = key {
                    let results = job.evidence.units.len() * job.plan.lenses.len();
                    unchanged::remember(&job.store, key, &review, results);
                }
                (review, run)
            });
            review.usage.calls = job.asker.as_ref().map(|asker| asker.calls()).unwrap_or_default();
            review.timings.evidence_millis = evidence_millis;
            Ok((review, run))
        })
        .await
    }

    /// Fills in what was reviewed.
    fn describe(&self, review: &mut Review, snapshot: &Snapshot, paths: &[RepoPath]) {
        review.base = snapshot.base.clone();
        review.scope = snapshot.scope.clone();
        review.head = snapshot.head.clone();
        review.branch = snapshot.branch.clone();
        review.pull_request = self.pull_request;
        if snapshot.files.is_empty() {
            let (there, base) =
                (if paths.is_empty() { "" } else { " in those paths" }, &snapshot.base.name);
            review.notices.push(format!(
                "Nothing has changed{there} since {base}. Make a change, or name another target with `--base`."
            ));
        }
    }

    /// Stores the review in the place of the last, and gives it as stored.
    fn make_current(
        &self,
        review: Review,
        run: Run,
        sources: &Sources,
        store: &Store,
        slot: &str,
        paths: &[RepoPath],
    ) -> Review {
        let Sources { tree, settings, .. } = sources;
        let read_working = |path: &RepoPath| match self.pull_request {
            Some(_) => None,
            None => self.working_file(path).ok().map(|(content, _)| Text::new(&content)),
        };
        let carry = Carry {
            slot,
            paths,
            settings: &settings.review,
            read: &|path| tree.read(path),
            read_working: &read_working,
        };
        let mut settled = None;
        let stored = store.update(slot, |current, known| {
            let mut review = review.clone();
            review::settle(&mut review, current.take(), known, &carry);
            *current = Some(review);
            settled.clone_from(current);
            Ok(())
        });
        let mut review = settled.unwrap_or_else(|| {
            let mut review = review;
            review::settle(&mut review, None, &mut Default::default(), &carry);
            review
        });
        let usage = &review.usage;
        let run = Run {
            started_at: review.started_at,
            millis: review.timings.total_millis,
            calls: usage.calls.len() as u64,
            tokens: usage.total(|call| call.input_tokens.saturating_add(call.output_tokens)),
            cost: usage.cost(),
            ..run
        };
        let saved = stored.and_then(|()| store.add_run(&run)).and_then(|()| {
            if self.is_isolated { Ok(()) } else { self.write_report(slot, &review).map(drop) }
        });
        if let Err(error) = saved {
            review.notices.push(not_stored(&error));
        }
        review
    }
}

/// Does `work` under the lease, and cancels it when another process asks for that. It is boxed,
/// since a debug build would copy so large a future until a thread's stack is full.
pub(super) async fn holding<Output>(
    lease: Lease,
    cancel: &CancellationToken,
    work: Pin<Box<impl Future<Output = Output>>>,
) -> Output {
    let watch = async {
        while !lease.is_cancelled() {
            tokio::time::sleep(CANCEL_POLL).await;
        }
        cancel.cancel();
        std::future::pending().await
    };
    tokio::select! {
        output = work => output,
        never = watch => never,
    }
}

fn not_stored(error: &anyhow::Error) -> String {
    format!("This review is not stored: {error:#}")
}

/// The target, the size, any untracked files, and the models.
fn opening(snapshot: &Snapshot, models: &[String]) -> String {
    const MOST_NAMED: usize = 5;
    let files: Vec<_> = snapshot.files.iter().filter(|file| file.skip.is_none()).collect();
    let hunks = || files.iter().flat_map(|file| &file.hunks);
    let added: u32 = hunks().map(|hunk| hunk.new_lines).sum();
    let removed: u32 = hunks().map(|hunk| hunk.old_lines).sum();
    let plural = if files.len() == 1 { "" } else { "s" };
    let mut text = format!(
        "Reviewing {} file{plural} (+{added} -{removed}) against {}",
        files.len(),
        snapshot.base.name
    );
    text += &match models {
        [] => " with the built-in checks alone".into(),
        models => format!(" with {}", models.join(", ")),
    };
    let untracked: Vec<_> =
        files.iter().filter(|file| file.status == FileStatus::Untracked).collect();
    if !untracked.is_empty() {
        let named: Vec<_> =
            untracked.iter().take(MOST_NAMED).map(|file| file.path.as_str()).collect();
        text += &format!("; untracked: {}", named.join(", "));
    }
    if untracked.len() > MOST_NAMED {
        text += &format!(" and {} more", untracked.len() - MOST_NAMED);
    }
    text + "."
}
