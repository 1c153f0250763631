//! The findings of a running review: one for each root cause, each with its id and its verdict.

use super::asker::Unanswered;
use super::identity;
use super::refute::{self, Hearing, Verdict};
use crate::change::Side;
use crate::evidence::Evidence;
use crate::finding::{Dropped, Finding, Kind, Outcome, Place, Standing};
use crate::store::Known;

/// How many earlier findings a refuter is asked to compare a claim with.
const MOST_EARLIER: usize = 5;

/// A finding that has passed the gate.
#[derive(Clone, Debug)]
pub struct Claim {
    pub finding: Finding,
    /// Where its verdict is stored.
    pub key: String,
    pub verdict: Option<Result<Verdict, Unanswered>>,
}

struct Cause {
    /// The first claim of this cause, which alone goes to the refuter.
    lead: Claim,
    others: Vec<Claim>,
    is_with_refuter: bool,
}

pub struct Ledger<'a> {
    evidence: &'a Evidence,
    known: &'a [Known],
    causes: Vec<Cause>,
}

impl<'a> Ledger<'a> {
    pub fn new(evidence: &'a Evidence, known: &'a [Known]) -> Self {
        Self { evidence, known, causes: Vec::new() }
    }

    /// Files each claim under its root cause.
    ///
    /// A claim is compared with leads alone, and symmetrically. So when a later review enters the
    /// claims with a verdict first, every other one finds a lead again, and no model is called.
    pub fn enter(&mut self, claims: Vec<Claim>) {
        let first = self.causes.len();
        claims.into_iter().for_each(|claim| self.file(claim));
        // Only now is it clear which of the earlier ids are free.
        (first..self.causes.len()).for_each(|index| self.adopt_id(index));
    }

    fn file(&mut self, mut claim: Claim) {
        let finding = &claim.finding;
        let shares_cause = |cause: &Cause| {
            let lead = &cause.lead.finding;
            let is_refuted = matches!(&cause.lead.verdict, Some(Ok(verdict)) if verdict.is_refuted);
            // A dismissal covers the places that the user was shown, and no new ones.
            let hides_it = self.dismissal(lead).is_some_and(|known| {
                known.finding.also_at.iter().all(|place| place.path != finding.path)
            });
            let may_join_afar = claim.verdict.is_none() && !is_refuted && !hides_it;
            (lead.kind == Kind::Defect) == (finding.kind == Kind::Defect)
                && (lead.in_diff || !finding.in_diff)
                && if identity::same_place(lead, finding) {
                    identity::same_claim(lead, finding)
                } else {
                    may_join_afar
                        && lead.in_diff == finding.in_diff
                        && identity::same_cause(lead, finding)
                }
        };
        if let Some(index) = self.causes.iter().position(shares_cause) {
            return self.causes[index].others.push(claim);
        }
        let inherited =
            self.predecessors(finding).find(|earlier| identity::same_claim(finding, earlier));
        claim.finding.id = match inherited {
            Some(earlier) => earlier.id.clone(),
            None => identity::new_id(finding, |id| self.is_in_use(id) || self.known(id).is_some()),
        };
        self.causes.push(Cause { lead: claim, others: Vec::new(), is_with_refuter: false });
    }

    /// The next thing to put to a refuter, with the indices that its verdicts belong to: the worst
    /// defect, or else, if `remarks` allows, the remarks on one file.
    pub fn next_hearing(&mut self, remarks: bool) -> Option<(Hearing, Vec<(usize, String)>)> {
        let waiting: Vec<usize> = self.waiting().collect();
        let finding = |index: &usize| &self.causes[*index].lead.finding;
        let first =
            waiting.iter().min_by_key(|index| (finding(index).kind, finding(index).severity))?;
        let lead = finding(first);
        let (hearing, indices) = if lead.kind == Kind::Defect {
            let peers = self.causes[..*first].iter().map(|cause| &cause.lead.finding);
            let peers = peers.filter(|peer| peer.kind == Kind::Defect).filter(|peer| {
                identity::same_place(peer, lead)
                    || identity::same_unit(peer, lead)
                    || identity::points_at(peer, lead)
            });
            let earlier =
                self.predecessors(lead).chain(peers).take(MOST_EARLIER).cloned().collect();
            let feedback = refute::feedback(lead, self.known);
            (
                Hearing::Defect {
                    finding: Box::new(self.causes[*first].merged()),
                    earlier,
                    feedback,
                },
                vec![*first],
            )
        } else if remarks {
            let indices: Vec<usize> =
                waiting.iter().copied().filter(|at| finding(at).path == lead.path).collect();
            (Hearing::Remarks(indices.iter().map(finding).cloned().collect()), indices)
        } else {
            return None;
        };
        let mark = |index: usize| {
            self.causes[index].is_with_refuter = true;
            (index, self.causes[index].lead.key.clone())
        };
        Some((hearing, indices.into_iter().map(mark).collect()))
    }

    /// The causes that still need a refuter.
    pub fn waiting(&self) -> impl Iterator<Item = usize> {
        let waits = |cause: &Cause| {
            cause.lead.verdict.is_none()
                && !cause.is_with_refuter
                && self.dismissal(&cause.lead.finding).is_none()
        };
        (0..self.causes.len()).filter(move |&index| waits(&self.causes[index]))
    }

    pub fn judge(&mut self, index: usize, verdict: Result<Verdict, Unanswered>) {
        let is_refuted = verdict.as_ref().is_ok_and(|verdict| verdict.is_refuted);
        let Cause { lead, others, .. } = &mut self.causes[index];
        lead.verdict = Some(verdict);
        // That a claim is wrong in one place says nothing of another.
        let is_freed =
            |other: &mut Claim| is_refuted && !identity::same_place(&lead.finding, &other.finding);
        let freed: Vec<Claim> = others.extract_if(.., is_freed).collect();
        self.adopt_id(index);
        self.enter(freed);
    }

    /// The findings that stand so far, and those that do not.
    pub fn balance(&self) -> (Vec<Finding>, Vec<Dropped>) {
        let (mut standing, mut dropped): (Vec<(Finding, Option<&str>)>, _) =
            (Vec::new(), Vec::new());
        for cause in &self.causes {
            let mut finding = cause.merged();
            finding.is_new = self.known(&finding.id).is_none();
            match (self.dismissal(&finding), &cause.lead.verdict) {
                (None, None) => {}
                (None, Some(Ok(verdict))) if verdict.is_refuted => {
                    dropped.push(Dropped {
                        is_refuted: true,
                        ..Dropped::new(finding, &verdict.reason)
                    });
                }
                (Some(known), None) => {
                    standing.push((Finding { standing: known.finding.standing, ..finding }, None));
                }
                (_, Some(Ok(verdict))) => {
                    standing.push((upheld(finding, verdict), verdict.same_as.as_deref()))
                }
                (_, Some(Err(unanswered))) => {
                    let reason =
                        Some(format!("The refuter could not answer: {}", unanswered.reason()));
                    standing.push((Finding { reason, ..finding }, None));
                }
            }
        }
        let mut index = 0;
        while let Some((finding, same_as)) = standing.get(index) {
            let is_twin = |(other, _): &(Finding, _)| {
                let repeats_defect = finding.kind != Kind::Defect
                    && other.kind == Kind::Defect
                    && identity::same_place(finding, other)
                    && identity::same_claim(finding, other);
                other.id != finding.id
                    && (other.in_diff || !finding.in_diff)
                    && other.standing != Standing::Unverified
                    && (Some(other.id.as_str()) == *same_as || repeats_defect)
            };
            match standing.iter().position(is_twin) {
                Some(twin) => {
                    let (finding, _) = standing.remove(index);
                    join(&mut standing[if twin > index { twin - 1 } else { twin }].0, &finding);
                }
                None => index += 1,
            }
        }
        (standing.into_iter().map(|(finding, _)| finding).collect(), dropped)
    }

    /// The dismissal of this finding, if the user has dismissed it.
    pub fn dismissal(&self, finding: &Finding) -> Option<&Known> {
        self.known(&finding.id).filter(|known| matches!(known.outcome, Outcome::Dismissed { .. }))
    }

    /// Gives a cause the id of the earlier finding that its refuter recognised in it.
    fn adopt_id(&mut self, index: usize) {
        let lead = &self.causes[index].lead;
        if let Some(Ok(Verdict { same_as: Some(id), .. })) = &lead.verdict
            && self.known(id).is_some()
            && !self.is_in_use(id)
        {
            self.causes[index].lead.finding.id = id.clone();
        }
    }

    /// The findings of earlier reviews on this code whose ids are still free, dismissed ones first.
    fn predecessors(&self, finding: &Finding) -> impl Iterator<Item = &'a Finding> {
        let all = self.known.iter().rev().map(|known| &known.finding);
        let mut earlier: Vec<&Finding> = all
            .filter(|earlier| (earlier.side == Side::Old) == (finding.side == Side::Old))
            .filter(|earlier| {
                identity::same_code(finding, earlier, self.evidence) && !self.is_in_use(&earlier.id)
            })
            .collect();
        earlier.sort_by_key(|earlier| {
            (self.dismissal(earlier).is_none(), earlier.title != finding.title)
        });
        earlier.into_iter()
    }

    fn known(&self, id: &str) -> Option<&'a Known> {
        self.known.iter().find(|known| known.finding.id == id)
    }

    fn is_in_use(&self, id: &str) -> bool {
        self.causes.iter().any(|cause| cause.lead.finding.id == id)
    }
}

impl Cause {
    fn merged(&self) -> Finding {
        let mut finding = self.lead.finding.clone();
        for other in &self.others {
            join(&mut finding, &other.finding);
        }
        finding
    }
}

/// Adds what `other` knows of the same root cause.
fn join(finding: &mut Finding, other: &Finding) {
    let own = Place {
        path: other.path.clone(),
        range: other.anchor.range,
        note: "The same problem".into(),
    };
    for place in [own].into_iter().chain(other.also_at.iter().cloned()) {
        finding.add_place(place);
    }
    let lacks_fix = finding.fix.is_none() && finding.standing == Standing::Unverified;
    if lacks_fix && other.fix.is_some() && identity::same_place(finding, other) {
        (finding.fix, finding.fix_withheld) = (other.fix.clone(), None);
    }
    // Which lens answers first must not decide whether a finding blocks.
    if finding.kind == other.kind && finding.lens != Finding::BUILT_IN {
        finding.severity = finding.severity.min(other.severity);
    }
}

fn upheld(mut finding: Finding, verdict: &Verdict) -> Finding {
    finding.standing = Standing::Verified;
    finding.reason = Some(verdict.reason.clone()).filter(|reason| !reason.is_empty());
    finding.severity = finding.severity.max(verdict.severity.unwrap_or(finding.severity));
    if let Some(title) = &verdict.title {
        finding.first_title = Some(std::mem::replace(&mut finding.title, title.clone()));
    }
    if verdict.fix_is_wrong && finding.fix.take().is_some() {
        finding.fix_withheld = Some("the refuter found it wrong".into());
    }
    finding
}
