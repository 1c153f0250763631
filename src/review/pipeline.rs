//! One review from its evidence to its findings: what is stored first, then what must be asked.
//!
//! It runs on a blocking thread and owns all the state. Model calls are tasks that report back.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::asker::{Asker, Unanswered};
use super::cache::Cache;
use super::gaps::Gaps;
use super::gate::Gate;
use super::ledger::{Claim, Ledger};
use super::lens::{Lens, Plan};
use super::refute::{self, Verdict};
use super::reply::Reading;
use super::step::{self, Answer, Steps};
use super::{builtin, overview, units};
use crate::change::digest;
use crate::evidence::{Evidence, Packet};
use crate::finding::{Dropped, Event, Events, Finding, Place, Review};
use crate::store::{Known, Run, Store};

pub struct Job {
    pub evidence: Arc<Evidence>,
    pub plan: Plan,
    /// `None` without a model.
    pub asker: Option<Arc<Asker>>,
    pub store: Store,
    pub slot: String,
    /// A digest of all that the evidence was drawn from; `None` if the snapshot does not show it all.
    pub fingerprint: Option<String>,
    /// What linters and other language servers already say.
    pub taken: Vec<Place>,
    /// Ignore stored results.
    pub fresh: bool,
    /// Take every claim as verified, to measure what the refuter earns.
    pub skip_refuter: bool,
    pub events: Events,
}

/// What one lens found in one unit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Sight {
    reading: Reading,
    lens: String,
    model: String,
}

/// A question to put to a packet.
struct Look {
    lens: Lens,
    /// The lenses of the plan that it answers for.
    answers: Range<usize>,
    packet: Packet,
}

enum Finished {
    Look { look: Box<Look>, answer: Result<Answer<Reading>, Unanswered> },
    Hearing { causes: Vec<(usize, String)>, answer: Result<Answer<Vec<Verdict>>, Unanswered> },
}

struct Pipeline<'a> {
    job: &'a Job,
    gate: Gate<'a>,
    cache: &'a Cache<'a>,
    ledger: Ledger<'a>,
    /// For each lens, the key of each unit.
    keys: Vec<Vec<String>>,
    refuter: String,
    /// By unit and lens.
    readings: BTreeMap<(usize, usize), Reading>,
    dropped: Vec<Dropped>,
    gaps: Gaps,
    announced: BTreeMap<String, Finding>,
    reused: u32,
    run: Run,
}

/// Blocks until the review has ended, one way or another. Its findings are not yet ranked, and
/// dismissed ones are among them: [`settle`](super::settle) sees to both.
pub fn run(job: &Job, runtime: &Handle) -> (Review, Run) {
    let sources = &job.evidence.sources;
    let settings = &sources.settings.review;
    let cache = &Cache::new(&job.store, sources, job.fresh);
    let known = cache.attempt(job.store.known()).unwrap_or_default();
    let models = job.asker.as_ref().map(|asker| &asker.models);
    let keys = models.iter().flat_map(|models| {
        job.plan.lenses.iter().map(|lens| {
            let identity = lens.identity(settings, models);
            job.evidence.units.iter().map(|unit| digest([&identity, &unit.key])).collect()
        })
    });
    let mut pipeline = Pipeline {
        job,
        gate: Gate {
            snapshot: &sources.snapshot,
            tree: &*sources.tree,
            settings,
            taken: &job.taken,
        },
        cache,
        ledger: Ledger::new(&job.evidence, &known),
        keys: keys.collect(),
        refuter: models.map(refute::identity).unwrap_or_default(),
        readings: BTreeMap::new(),
        dropped: Vec::new(),
        gaps: Gaps::default(),
        announced: BTreeMap::new(),
        reused: 0,
        run: Run::default(),
    };
    pipeline.enter_built_in(built_in(job, cache, "code", builtin::check));
    let misses = pipeline.recall();
    pipeline.announce();
    let looks = pipeline.looks(&misses);
    let questions = std::thread::scope(|scope| {
        let questions = scope.spawn(|| built_in(job, cache, "history", builtin::check_history));
        if let Some(asker) = job.asker.clone() {
            let (evidence, packet_tokens) = (job.evidence.clone(), job.plan.packet_tokens);
            pipeline.ask(looks, &Steps { evidence, asker, packet_tokens }, runtime);
        }
        questions.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    pipeline.enter_built_in(questions.into_iter().filter(|_| !settings.problems_only).collect());
    pipeline.finish()
}

/// The findings of some built-in checks, stored for as long as the whole change reads the same.
fn built_in(
    job: &Job,
    cache: &Cache<'_>,
    name: &str,
    check: fn(&Evidence) -> Vec<Finding>,
) -> Vec<Finding> {
    if job.evidence.sources.diff_only {
        return Vec::new();
    }
    match &job.fingerprint {
        Some(fingerprint) => cache.get_or(digest([name, fingerprint]), || check(&job.evidence)),
        None => check(&job.evidence),
    }
}

impl Pipeline<'_> {
    fn enter_built_in(&mut self, findings: Vec<Finding>) {
        for mut finding in findings {
            units::mark(&mut finding, &self.job.evidence);
            let verdict = Verdict {
                reason: finding.reason.clone().unwrap_or_default(),
                ..Verdict::default()
            };
            self.ledger.enter(Claim { finding, key: String::new(), verdict: Some(Ok(verdict)) });
        }
    }

    /// Enters what is stored. Gives, for each lens, the units that it has yet to read.
    fn recall(&mut self) -> Vec<Vec<usize>> {
        let stored = self.cache.get::<Sight>(&self.keys.concat());
        let (mut sights, mut misses) = (Vec::new(), vec![Vec::new(); self.keys.len()]);
        for (lens, keys) in self.keys.iter().enumerate() {
            for (unit, key) in keys.iter().enumerate() {
                match stored.get(key) {
                    Some(sight) => sights.push((lens, unit, sight.clone())),
                    None => misses[lens].push(unit),
                }
            }
        }
        self.reused = sights.len() as u32;
        self.enter(sights);
        misses
    }

    /// Passes what lenses saw through the gate and into the ledger.
    fn enter(&mut self, sights: Vec<(usize, usize, Sight)>) {
        let mut claims = Vec::new();
        for (lens, unit, Sight { reading, lens: name, model }) in sights {
            let owner = &self.job.evidence.units[unit];
            for mut candidate in reading.candidates.iter().cloned() {
                candidate.at.line += units::origin(owner, &candidate.at);
                match self.gate.admit(&candidate) {
                    Err(dropped) => self.drop_once(*dropped),
                    Ok(mut finding) => {
                        finding.lens.clone_from(&name);
                        finding.model = Some(model.clone());
                        let unit = units::mark(&mut finding, &self.job.evidence).unwrap_or(owner);
                        let Finding { code, title, body, trigger, .. } = &finding;
                        let key = digest([&self.refuter, &unit.key, code, title, body, trigger]);
                        claims.push(Claim { finding, key, verdict: None });
                    }
                }
            }
            for title in &reading.malformed {
                let title = if title.is_empty() { "A finding with no title" } else { title };
                self.drop_once(Dropped::unplaced(
                    title,
                    "it lacks a path, a quote, a title or a severity",
                ));
            }
            self.readings.insert((unit, lens), reading);
        }
        let keys: Vec<String> = claims.iter().map(|claim| claim.key.clone()).collect();
        let mut verdicts = self.cache.get::<Verdict>(&keys);
        for claim in &mut claims {
            // Of two claims that read alike, only the first went to the refuter.
            claim.verdict = verdicts.remove(&claim.key).map(Ok);
        }
        claims.sort_by_key(|claim| (claim.verdict.is_none(), !claim.finding.in_diff));
        claims.into_iter().for_each(|claim| self.ledger.enter(claim));
    }

    fn drop_once(&mut self, dropped: Dropped) {
        if !self
            .dropped
            .iter()
            .any(|own| own.title == dropped.title && own.reason == dropped.reason)
        {
            self.dropped.push(dropped);
        }
    }

    /// Keeps the allowed number of calls under way until none is left. A free place goes to a
    /// refuter before a lens, so that no finding waits for another packet.
    fn ask(&mut self, mut looks: VecDeque<Look>, steps: &Steps, runtime: &Handle) {
        let mut tasks = JoinSet::new();
        let (started, mut done, mut looks_left) = (Instant::now(), 0, looks.len());
        loop {
            while tasks.len() < self.job.plan.calls_at_once {
                let steps = steps.clone();
                if let Some((hearing, causes)) = self.ledger.next_hearing(looks_left == 0) {
                    if self.job.skip_refuter {
                        causes.iter().for_each(|(cause, _)| {
                            self.ledger.judge(*cause, Ok(Verdict::default()))
                        });
                        continue;
                    }
                    tasks.spawn_on(async move { Finished::Hearing { causes, answer: steps.hear(hearing).await } }, runtime);
                } else if let Some(look) = looks.pop_front() {
                    let taken = step::taken_item(&self.job.taken, &look.packet, &self.job.evidence);
                    let items = look.packet.items.iter().cloned().chain(taken).collect();
                    let task = async move {
                        Finished::Look {
                            answer: steps.look(&look.lens, items).await,
                            look: Box::new(look),
                        }
                    };
                    tasks.spawn_on(task, runtime);
                } else {
                    break;
                }
            }
            if tasks.is_empty() {
                return;
            }
            let left = (tasks.len() + looks.len() + self.ledger.waiting().count()) as u32;
            self.report_progress(done, left, looks_left > 0, started);
            match runtime.block_on(tasks.join_next()) {
                Some(Ok(Finished::Look { look, answer })) => {
                    looks_left -= 1;
                    self.looked(&look, answer);
                }
                Some(Ok(Finished::Hearing { causes, answer })) => self.heard(causes, answer),
                Some(Err(error)) => {
                    let bug = Unanswered::Failed(format!(
                        "prelook hit a bug ({error}). Please report it."
                    ));
                    self.gaps.record(self.job.evidence.units.iter().map(|unit| &unit.path), &bug);
                }
                None => return,
            }
            done += 1;
            self.announce();
        }
    }

    /// Every lens on every packet of the units that it has yet to read, the riskiest first.
    fn looks(&self, misses: &[Vec<usize>]) -> VecDeque<Look> {
        let Job { evidence, plan, .. } = self.job;
        let lenses: Vec<(Lens, Range<usize>)> = if plan.combines(misses, evidence.units.len()) {
            vec![(Lens::combined(), 0..misses.len())]
        } else {
            plan.lenses.iter().cloned().zip((0..).map(|index| index..index + 1)).collect()
        };
        let mut looks = Vec::new();
        for (lens, answers) in lenses.into_iter().filter(|(_, own)| !misses[own.start].is_empty()) {
            let packets = evidence.pack(&misses[answers.start], lens.kinds, plan.packet_tokens);
            let look = |packet| Look { lens: lens.clone(), answers: answers.clone(), packet };
            looks.extend(packets.into_iter().map(look).enumerate());
        }
        looks.sort_by_key(|(rank, _)| *rank);
        looks.into_iter().map(|(_, look)| look).collect()
    }

    fn report_progress(&self, done: u32, left: u32, is_reading: bool, started: Instant) {
        let mut message =
            String::from(if is_reading { "Reading the change" } else { "Verifying findings" });
        let seconds_left =
            (started.elapsed() * left).checked_div(done).map_or(0, |time| time.as_secs());
        if self.job.plan.calls_at_once == 1 && done > 0 {
            message += &match seconds_left {
                0..90 => format!(", about {} s left", seconds_left.max(1)),
                _ => format!(", about {} min left", seconds_left.div_ceil(60)),
            };
        }
        (self.job.events)(Event::Progress { done, total: done + left, message });
    }

    fn looked(&mut self, look: &Look, answer: Result<Answer<Reading>, Unanswered>) {
        let indices = &look.packet.units;
        let units: Vec<_> = indices.iter().map(|&index| &self.job.evidence.units[index]).collect();
        let Answer { value, model, basis } = match answer {
            Ok(answer) => answer,
            Err(cause) => return self.gaps.record(units.iter().map(|unit| &unit.path), &cause),
        };
        let mut sights = Vec::new();
        for (&unit, reading) in indices.iter().zip(units::split(value, &units, &self.gate)) {
            let mut sight = Sight { reading, lens: look.lens.name.clone(), model: model.clone() };
            sights
                .extend(look.answers.clone().map(|lens| (lens, unit, std::mem::take(&mut sight))));
        }
        let keyed =
            sights.iter().map(|(lens, unit, sight)| (self.keys[*lens][*unit].clone(), sight));
        self.cache.put(keyed, &basis);
        self.enter(sights);
    }

    fn heard(
        &mut self,
        causes: Vec<(usize, String)>,
        answer: Result<Answer<Vec<Verdict>>, Unanswered>,
    ) {
        let (causes, keys): (Vec<usize>, Vec<String>) = causes.into_iter().unzip();
        match answer {
            Ok(Answer { value: verdicts, basis, .. }) => {
                self.cache.put(keys.into_iter().zip(&verdicts), &basis);
                for (cause, verdict) in causes.into_iter().zip(verdicts) {
                    self.run.judged += 1;
                    self.run.refuted += u32::from(verdict.is_refuted);
                    self.ledger.judge(cause, Ok(verdict));
                }
            }
            Err(unanswered) => {
                self.gaps.record([], &unanswered);
                causes
                    .into_iter()
                    .for_each(|cause| self.ledger.judge(cause, Err(unanswered.clone())));
            }
        }
    }

    /// Tells of each blocking finding that is new or has changed, and of each that has gone.
    fn announce(&mut self) {
        let findings = self.ledger.balance().0.into_iter();
        let blocking = findings
            .filter(|finding| finding.is_blocking() && self.ledger.dismissal(finding).is_none());
        let now: BTreeMap<_, _> = blocking
            .map(|finding| (finding.id.clone(), Finding { shown: true, ..finding }))
            .collect();
        let changed: Vec<_> = now
            .values()
            .filter(|finding| self.announced.get(&finding.id) != Some(finding))
            .collect();
        // The user may act on a finding before the review ends.
        if changed.iter().any(|finding| finding.is_new) {
            self.cache.attempt(self.job.store.update(&self.job.slot, |_, known| {
                for &finding in &changed {
                    known
                        .entry(finding.id.clone())
                        .or_insert_with(|| super::carry::first_sight(finding, &self.job.slot));
                }
                Ok(())
            }));
        }
        for finding in changed {
            (self.job.events)(Event::Finding(Box::new(finding.clone())));
        }
        for id in self.announced.keys().filter(|id| !now.contains_key(*id)) {
            (self.job.events)(Event::Retract { id: id.clone() });
        }
        self.announced = now;
    }

    fn finish(mut self) -> (Review, Run) {
        let Job { evidence, asker, plan, .. } = self.job;
        let (findings, refuted) = self.ledger.balance();
        self.dropped.sort_by(|one, other| one.title.cmp(&other.title));
        let mut review = Review {
            models: asker.as_ref().map(|asker| plan.model_names(&asker.models)).unwrap_or_default(),
            overview: overview::assemble(self.readings.values()),
            findings,
            dropped: [refuted, self.dropped].concat(),
            coverage: evidence.coverage.clone(),
            notices: self.cache.trouble().into_iter().collect(),
            ..Review::default()
        };
        review.usage.reused = self.reused;
        let was_read =
            |path: &_| self.readings.keys().any(|&(unit, _)| evidence.units[unit].path == *path);
        self.gaps.write_into(&mut review, was_read);
        (review, self.run)
    }
}
