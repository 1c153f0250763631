//! One review from its evidence to its findings: what is stored first, then what must be asked.
//!
//! It runs on a blocking thread and owns all the state. Model calls are tasks that report back.

mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::asker::{Asker, Unanswered};
use super::cache::Cache;
use super::gaps::Gaps;
use super::gate::Gate;
use super::ledger::{Claim, Ledger};
use super::lens::Plan;
use super::refute::{self, Verdict};
use super::reply::Reading;
use super::step::{Answer, Steps};
use super::{builtin, overview, units};
use crate::change::digest;
use crate::evidence::Evidence;
use crate::finding::{CoverageStatus, Dropped, Event, Events, Finding, Place, Review};
use crate::process::joined;
use crate::store::{Run, Store};
use schedule::Look;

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
    let history = || built_in(job, cache, "history", builtin::check_history);
    let questions = std::thread::scope(|scope| {
        let mut beside = None;
        if let Some(asker) = job.asker.clone() {
            let (evidence, packet_tokens) = (job.evidence.clone(), job.plan.packet_tokens);
            let steps = Steps { evidence, asker, packet_tokens };
            pipeline.ask(&misses, &steps, runtime, || beside = Some(scope.spawn(history)));
        }
        beside.map_or_else(history, |thread| joined(thread.join()))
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
            self.ledger.enter(vec![Claim {
                finding,
                key: String::new(),
                verdict: Some(Ok(verdict)),
            }]);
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
                        let unit = units::mark(&mut finding, &self.job.evidence);
                        let offset = unit
                            .map(|unit| units::offset(&finding, unit))
                            .unwrap_or_default()
                            .to_string();
                        let Finding { code, title, body, trigger, .. } = &finding;
                        let key = digest([
                            &self.refuter,
                            &unit.unwrap_or(owner).key,
                            &offset,
                            code,
                            title,
                            body,
                            trigger,
                        ]);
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
        self.ledger.enter(claims);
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
        let read = evidence.coverage.iter().filter(|file| file.status != CoverageStatus::Skipped);
        let files = read.filter_map(|file| evidence.sources.snapshot.file(&file.path));
        let mut review = Review {
            models: asker.as_ref().map(|asker| plan.model_names(&asker.models)).unwrap_or_default(),
            overview: overview::assemble(self.readings.values()),
            findings,
            dropped: [refuted, self.dropped].concat(),
            coverage: evidence.coverage.clone(),
            reviewed: files.map(|file| (file.path.clone(), digest([file.new.as_str()]))).collect(),
            notices: evidence.notices.iter().cloned().chain(self.cache.trouble()).collect(),
            ..Review::default()
        };
        review.usage.reused = self.reused;
        let was_read =
            |path: &_| self.readings.keys().any(|&(unit, _)| evidence.units[unit].path == *path);
        self.gaps.write_into(&mut review, was_read);
        (review, self.run)
    }
}
