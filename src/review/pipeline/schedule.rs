//! Which call goes out next, and how many are under way.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Instant;

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::Pipeline;
use crate::evidence::Packet;
use crate::finding::Event;
use crate::review::asker::Unanswered;
use crate::review::lens::Lens;
use crate::review::refute::Verdict;
use crate::review::reply::Reading;
use crate::review::step::{self, Answer, Steps};

/// A question to put to a packet.
pub(super) struct Look {
    pub lens: Lens,
    /// The lenses of the plan that it answers for.
    pub answers: Range<usize>,
    pub packet: Packet,
}

enum Finished {
    Look { look: Box<Look>, answer: Result<Answer<Reading>, Unanswered> },
    Hearing { causes: Vec<(usize, String)>, answer: Result<Answer<Vec<Verdict>>, Unanswered> },
}

impl Pipeline<'_> {
    /// Keeps the allowed number of calls under way until none is left. A free place goes to a
    /// refuter before a lens, so that no finding waits for another packet. `packed` is called once
    /// the lenses have all their evidence.
    pub(super) fn ask(
        &mut self,
        misses: &[Vec<usize>],
        steps: &Steps,
        runtime: &Handle,
        packed: impl FnOnce(),
    ) {
        let mut tasks = JoinSet::new();
        let mut looks = self.looks(misses, false);
        // Blame takes a while, and one lens that does without it can use the time.
        if !looks.is_empty() && self.job.plan.calls_at_once > 1 {
            tasks.spawn_on(self.look(looks.remove(0).1, steps.clone()), runtime);
        }
        self.wait_for_history(misses);
        looks.extend(self.looks(misses, true));
        looks.sort_by_key(|(rank, look)| (*rank, look.answers.start));
        let mut looks: VecDeque<Look> = looks.into_iter().map(|(_, look)| look).collect();
        packed();
        let (started, mut done, mut looks_left) = (Instant::now(), 0, looks.len() + tasks.len());
        loop {
            while tasks.len() < self.job.plan.calls_at_once {
                if let Some((hearing, causes)) = self.ledger.next_hearing(looks_left == 0) {
                    if self.job.skip_refuter {
                        for (cause, _) in causes {
                            self.ledger.judge(cause, Ok(Verdict::default()));
                        }
                        continue;
                    }
                    let answer = steps.clone().hear(hearing);
                    let task = async { Finished::Hearing { causes, answer: answer.await } };
                    tasks.spawn_on(task, runtime);
                } else if let Some(look) = looks.pop_front() {
                    tasks.spawn_on(self.look(look, steps.clone()), runtime);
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
                    let bug = format!("prelook hit a bug ({error}). Please report it.");
                    let paths = self.job.evidence.units.iter().map(|unit| &unit.path);
                    self.gaps.record(paths, &Unanswered::Failed(bug));
                }
                None => return,
            }
            done += 1;
            self.announce();
        }
    }

    /// After a small edit in an editor, the blame that is at hand will do for the lens: a refuter
    /// and the built-in checks get that of the newly removed lines.
    fn wait_for_history(&self, misses: &[Vec<usize>]) {
        let (evidence, plan) = (&self.job.evidence, &self.job.plan);
        if !(plan.combines(misses, evidence.units.len()) && evidence.history.is_remembered()) {
            let waiting = plan.lenses.iter().zip(misses).filter(|(lens, _)| lens.reads_history());
            let units: BTreeSet<usize> = waiting.flat_map(|(_, units)| units).copied().collect();
            evidence.load_history(&Vec::from_iter(units));
        }
    }

    fn look(&self, look: Look, steps: Steps) -> impl Future<Output = Finished> + use<> {
        let taken = step::taken_item(&self.job.taken, &look.packet, &self.job.evidence);
        let items = look.packet.items.iter().cloned().chain(taken).collect();
        async move {
            let answer = steps.look(&look.lens, items).await;
            Finished::Look { look: Box::new(look), answer }
        }
    }

    /// The packets that the lenses with or without history have yet to read, each with its place
    /// among its lens's packets, the riskiest first.
    fn looks(&self, misses: &[Vec<usize>], with_history: bool) -> Vec<(usize, Look)> {
        let (evidence, plan) = (&self.job.evidence, &self.job.plan);
        let lenses: Vec<(Lens, Range<usize>)> = if plan.combines(misses, evidence.units.len()) {
            vec![(Lens::combined(), 0..misses.len())]
        } else {
            plan.lenses.iter().cloned().zip((0..).map(|index| index..index + 1)).collect()
        };
        let mut looks = Vec::new();
        for (lens, answers) in lenses {
            if lens.reads_history() == with_history {
                let packets = evidence.pack(&misses[answers.start], lens.kinds, plan.packet_tokens);
                let look = |packet| Look { lens: lens.clone(), answers: answers.clone(), packet };
                looks.extend(packets.into_iter().map(look).enumerate());
            }
        }
        looks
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
}
