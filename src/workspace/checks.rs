//! The project's own checks, and proofs on request.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::prepare::Prepared;
use super::review::holding;
use super::{Request, Workspace};
use crate::change::Side;
use crate::config::Depth;
use crate::evidence::{Evidence, Sources};
use crate::finding::{Event, Events, Finding, Kind, Place, Proof, Review};
use crate::process::blocking;
use crate::review::prove::{self, Attempt, Bench, Checked, Prover, Setup, Stage};
use crate::review::{Asker, Job};
use crate::runner::detect;
use crate::store::{Run, Store};

/// The note that the usual commands have been offered in this repository.
const OFFERED: &str = "checks offered";

/// A review's checks, once the linters and builds have run.
#[derive(Default)]
pub(super) struct Checks {
    /// `None` when nothing is to run.
    bench: Option<Bench>,
    checked: Checked,
    notice: Option<String>,
    /// Whether proofs would be tried, if there were a command for them.
    lacks_commands: bool,
}

impl Checks {
    pub fn taken(&self) -> &[Place] {
        &self.checked.taken
    }

    /// Runs the tests beside `review`, and then tests what that found. Blocks.
    pub fn around(self, job: &Job, review: impl FnOnce() -> (Review, Run)) -> (Review, Run) {
        let Some(bench) = &self.bench else {
            let (mut review, run) = review();
            let wants_proofs = job.plan.depth == Depth::Deep && !review.findings.is_empty();
            let unproven = (self.lacks_commands && wants_proofs)
                .then(|| prove::none_proven(prove::NO_COMMAND));
            review.notices.extend(self.notice.or(unproven));
            return (review, run);
        };
        let ((mut review, run), tests) = std::thread::scope(|scope| {
            let tests = scope.spawn(|| bench.check(Stage::Tests, &|_| ()));
            let reviewed = review();
            if !tests.is_finished() {
                progress(&job.events, "Running the tests");
            }
            (reviewed, tests.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        review.checks = [self.checked.runs, tests.runs].concat();
        prove::test_findings(&mut review, job, bench);
        (review, run)
    }
}

impl Workspace {
    /// Runs the linters and builds. Checks that cannot run do not stop a review.
    pub(super) async fn start_checks(
        &self,
        sources: Sources,
        request: &Request,
        store: &Store,
        events: &Events,
        cancel: &CancellationToken,
    ) -> Result<Checks> {
        if sources.diff_only || self.is_isolated || sources.snapshot.files.is_empty() {
            return Ok(Checks::default());
        }
        let (this, setup) = (self.clone(), self.setup(request, store, cancel));
        if sources.settings.checks.is_empty() {
            let notice = blocking(move || Ok(this.offer_checks(&setup.store))).await?;
            return Ok(Checks { notice, lacks_commands: true, ..Checks::default() });
        }
        let (buffers, events) = (request.buffers.clone(), events.clone());
        blocking(move || {
            Ok(match Bench::new(sources, &buffers, setup) {
                Ok(bench) => {
                    let starting = |command: &str| progress(&events, &format!("Running {command}"));
                    let checked = bench.check(Stage::Static, &starting);
                    Checks { bench: Some(bench), checked, ..Checks::default() }
                }
                Err(error) => {
                    Checks { notice: Some(format!("No check ran: {error:#}")), ..Checks::default() }
                }
            })
        })
        .await
    }

    /// The commands that this project seems to use, the first time that there are any.
    fn offer_checks(&self, store: &Store) -> Option<String> {
        if self.pull_request.is_some() || store.note::<bool>(OFFERED).ok()?.is_some() {
            return None;
        }
        let found = detect::commands(self.root());
        let checks = detect::listed(&found).into_iter().filter(|(name, _)| *name != "prove");
        let commands: Vec<_> = checks.map(|(_, line)| format!("`{line}`")).collect();
        if commands.is_empty() {
            return None;
        }
        store.set_note(OFFERED, &true).ok()?;
        Some(format!(
            "Reviews can run this project's own checks ({}). `prelook setup checks` approves them.",
            commands.join(", ")
        ))
    }

    fn setup(&self, request: &Request, store: &Store, cancel: &CancellationToken) -> Setup {
        Setup {
            env: self.env.clone(),
            store: store.clone(),
            runtime: Handle::current(),
            cancel: cancel.clone(),
            is_foreign: self.pull_request.is_some(),
            fresh: request.fresh,
        }
    }

    /// Has a test written and run for one finding of the current review, and stores the proof. An
    /// error says why the finding is not proven.
    pub async fn prove(
        &self,
        id: &str,
        request: Request,
        events: Events,
        cancel: CancellationToken,
    ) -> Result<Finding> {
        let cancel = cancel.child_token();
        let _stop_when_dropped = cancel.clone().drop_guard();
        let (this, id) = (self.clone(), id.to_owned());
        let ((review, finding), (store, slot, lease, _)) =
            blocking(move || Ok((this.provable(&id)?, this.begin(None)?))).await?;
        if finding.proof.is_some() && !request.fresh {
            return Ok(finding);
        }
        let work = async {
            let setup = self.setup(&request, &store, &cancel);
            let Prepared { config, sources, models, plan, .. } =
                self.prepare_again(&review, &request).await?;
            let models =
                models.context("No model is set to write the test. Run `prelook setup model`.")?;
            let asker = Asker::new(models, &config.settings.review, cancel.clone());
            let this = self.clone();
            blocking(move || {
                let finding = as_it_stands(finding, &sources)?;
                let bench = Bench::new(sources.clone(), &request.buffers, setup)?;
                let evidence = Evidence::gather(sources, plan.packet_tokens)?;
                let prover = Prover::new(&bench, &evidence, &asker, plan.packet_tokens);
                let attempt = prover.prove(&finding, &|message| progress(&events, message));
                let (review, open) = store.update(&slot, |review, _| {
                    let review = review.as_mut().context("The review is gone. Review again.")?;
                    review.usage.calls.extend(asker.calls());
                    let open = prove::record(review, &finding, Some(&attempt));
                    Ok((review.clone(), open))
                })?;
                this.write_report(&slot, &review)?;
                match attempt {
                    Attempt::Proven(_) => {
                        let proven =
                            open.context("The finding was closed while it was being proven.")?;
                        events(Event::Finding(Box::new(proven.clone())));
                        Ok(proven)
                    }
                    Attempt::Refuted(reason) => {
                        events(Event::Retract { id: finding.id.clone() });
                        bail!("Finding {} is refuted. {reason}", finding.id)
                    }
                    Attempt::Unproven(why) => bail!("Finding {} is not proven: {why}.", finding.id),
                }
            })
            .await
        };
        holding(lease, &cancel, Box::pin(work)).await
    }

    /// The current review, and its open defect whose id begins with `id`.
    pub fn provable(&self, id: &str) -> Result<(Review, Finding)> {
        let review =
            self.current()?.context("There is no review yet. Run `prelook review` first.")?;
        let matches: Vec<_> =
            review.findings.iter().filter(|finding| finding.id.starts_with(id)).collect();
        let finding = match matches[..] {
            [finding] => finding.clone(),
            [] => bail!("No open finding has the id `{id}`. `prelook show --all` lists the ids."),
            _ => bail!("Several ids begin with `{id}`. Give more of it."),
        };
        ensure!(
            finding.kind == Kind::Defect,
            "Finding {} is a remark; only a defect can be proven.",
            finding.id
        );
        Ok((review, finding))
    }

    /// The change that `review` was of, as it is now.
    async fn prepare_again(&self, review: &Review, request: &Request) -> Result<Prepared> {
        let mut request = Request { scope: review.scope.clone(), ..request.clone() };
        match Box::pin(self.prepare(&request)).await {
            Ok(prepared) if prepared.sources.snapshot.base.commit == review.base.commit => {
                Ok(prepared)
            }
            prepared if self.pull_request.is_some() || review.base.commit.is_empty() => prepared,
            _ => {
                request.overrides.flags["base"] = review.base.commit.as_str().into();
                Box::pin(self.prepare(&request)).await
            }
        }
    }

    /// Saves a proof's test in the work tree, as a new file.
    pub fn add_proof(&self, Proof { path, content, .. }: &Proof) -> Result<()> {
        let file = path.to_path(self.root());
        let is_behind_link =
            file.ancestors().take_while(|part| *part != self.root()).any(|part| part.is_symlink());
        ensure!(
            !is_behind_link,
            "{path} is behind a symbolic link. Copy the test from `prelook show ID`."
        );
        ensure!(!file.exists(), "{path} exists already. Move it aside, and try again.");
        let write = || {
            file.parent().map(std::fs::create_dir_all).transpose()?;
            std::fs::File::create_new(&file)?.write_all(content.as_bytes())
        };
        write().with_context(|| format!("Cannot write {path}"))
    }
}

/// The finding with today's line numbers, unless its lines have been edited.
fn as_it_stands(mut finding: Finding, sources: &Sources) -> Result<Finding> {
    if finding.side == Side::New {
        let text = sources.tree.read(&finding.path);
        finding.range =
            text.and_then(|text| finding.anchor.place(&text).intact()).with_context(|| {
                format!(
                    "The lines of {} have changed since the review. Review again.",
                    finding.path
                )
            })?;
        finding.anchor.range = finding.range;
    }
    Ok(finding)
}

fn progress(events: &Events, message: &str) {
    events(Event::Progress {
        done: 0,
        total: 0,
        message: crate::secrets::mask(message).into_owned(),
    });
}
