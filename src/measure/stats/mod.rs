//! What became of the findings that the user was shown, in figures.

mod html;
mod text;

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::export::Judgement;
use super::rate::Rate;
use crate::config::Overrides;
use crate::finding::Outcome;
use crate::report::{count, duration, number};
use crate::store::{Known, Run};
use crate::workspace::Workspace;

/// A category is weak when under this share of its latest findings was acted upon.
const WEAK_SHARE: f64 = 0.3;
const WEAK_SAMPLE: usize = 20;
const MOST_WEEKS: usize = 52;

/// One repository's past.
pub struct History {
    pub name: String,
    /// Those that the user saw.
    pub findings: Vec<Known>,
    runs: Vec<Run>,
    muted: Vec<String>,
}

impl History {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let store = workspace.store()?;
        let mut findings = store.known()?;
        findings.retain(|known| {
            known.was_shown || matches!(known.outcome, Outcome::Applied | Outcome::Dismissed { .. })
        });
        let root = workspace.root();
        Ok(Self {
            name: root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned(),
            findings,
            runs: store.runs()?,
            muted: workspace.config(&Overrides::default())?.settings.review.mute,
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Statistics {
    version: u32,
    reviews: u64,
    acted_upon: Rate,
    outcomes: BTreeMap<&'static str, u64>,
    valid: u64,
    false_positives: u64,
    false_positives_per_review: Option<f64>,
    tokens_per_valid: Option<f64>,
    /// In dollars, if any review had a price.
    cost_per_valid: Option<f64>,
    /// Of the reviews that called a model.
    priced_reviews: Rate,
    refuted: Rate,
    times: Option<Times>,
    times_with_model: Option<Times>,
    by_repository: Vec<Group>,
    by_category: Vec<Group>,
    by_lens: Vec<Group>,
    by_model: Vec<Group>,
    /// Named by their Mondays, oldest first, with the empty ones between.
    by_week: Vec<Group>,
    weak_categories: Vec<Group>,
    muted: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Group {
    name: String,
    acted_upon: Rate,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Times {
    reviews: usize,
    p50_millis: u64,
    p95_millis: u64,
}

impl Times {
    /// By nearest rank.
    fn of<'a>(runs: impl Iterator<Item = &'a Run>) -> Option<Self> {
        let mut millis: Vec<u64> = runs.map(|run| run.millis).collect();
        millis.sort_unstable();
        let at = |percent: usize| {
            millis.get((millis.len() * percent).div_ceil(100).checked_sub(1)?).copied()
        };
        Some(Self { reviews: millis.len(), p50_millis: at(50)?, p95_millis: at(95)? })
    }
}

impl Statistics {
    pub fn of(histories: &[History]) -> Self {
        let mut findings: Vec<&Known> = histories.iter().flat_map(|each| &each.findings).collect();
        findings.sort_by_key(|known| known.first_seen);
        let runs = || histories.iter().flat_map(|each| &each.runs);
        let model_runs = || runs().filter(|run| run.calls > 0);
        let judged = |judgement| {
            let is_so = |known: &&&Known| Judgement::of(&known.outcome) == judgement;
            findings.iter().filter(is_so).count() as u64
        };
        let (valid, false_positives) = (judged(Judgement::Valid), judged(Judgement::FalsePositive));
        let reviews = runs().count() as u64;
        let each = |total: f64, count: u64| (count > 0).then(|| total / count as f64);
        let cost = runs().filter_map(|run| run.cost).reduce(|sum, cost| sum + cost);
        let mut outcomes = BTreeMap::new();
        for known in &findings {
            *outcomes.entry(outcome_name(&known.outcome)).or_default() += 1;
        }
        let mut muted: Vec<String> = histories.iter().flat_map(|each| each.muted.clone()).collect();
        muted.sort();
        muted.dedup();
        let repository = |history: &History| Group {
            name: history.name.clone(),
            acted_upon: history.findings.iter().map(is_acted_upon).collect(),
        };
        Self {
            version: 1,
            reviews,
            acted_upon: findings.iter().copied().map(is_acted_upon).collect(),
            outcomes,
            valid,
            false_positives,
            false_positives_per_review: each(false_positives as f64, reviews),
            tokens_per_valid: each(runs().fold(0.0, |sum, run| sum + run.tokens as f64), valid),
            cost_per_valid: cost.and_then(|cost| each(cost, valid)),
            priced_reviews: model_runs().map(|run| run.cost.is_some()).collect(),
            refuted: Rate {
                count: runs().map(|run| u64::from(run.refuted)).sum(),
                of: runs().map(|run| u64::from(run.judged)).sum(),
            },
            times: Times::of(runs()),
            times_with_model: Times::of(model_runs()),
            by_repository: histories.iter().map(repository).collect(),
            by_category: groups(&findings, |known| &known.finding.category),
            by_lens: groups(&findings, |known| &known.finding.lens),
            by_model: groups(&findings, |known| known.finding.model.as_deref().unwrap_or("none")),
            by_week: weeks(&findings),
            weak_categories: weak_categories(&findings, &muted),
            muted,
        }
    }

    /// The headline figures, as names and values.
    fn figures(&self) -> Vec<(&'static str, String)> {
        let Self { reviews, valid, false_positives, priced_reviews, .. } = self;
        let false_each = self.false_positives_per_review.map(|each| format!("{each:.2}"));
        let false_each = false_each.unwrap_or("-".into());
        let mut cost = self
            .tokens_per_valid
            .map_or("-".into(), |each| format!("{} tokens", number(each.round() as u64)));
        if let Some(dollars) = self.cost_per_valid {
            cost = format!("${dollars:.3}, {cost}");
        }
        let unpriced = match priced_reviews.of - priced_reviews.count {
            count if count > 0 && priced_reviews.count > 0 => format!("; {count} reviews unpriced"),
            _ => String::new(),
        };
        let times = |times: Option<Times>| {
            times.map_or("-".into(), |Times { reviews, p50_millis, p95_millis }| {
                format!("p50 {}, p95 {} (of {reviews})", duration(p50_millis), duration(p95_millis))
            })
        };
        vec![
            ("Acted upon", self.acted_upon.to_string()),
            ("False positives a review", format!("{false_each} ({false_positives}/{reviews})")),
            ("Cost of a valid finding", format!("{cost} ({valid} valid{unpriced})")),
            ("Removed by the refuter", self.refuted.to_string()),
            ("Time, all reviews", times(self.times)),
            ("Time, with model calls", times(self.times_with_model)),
        ]
    }

    fn headline(&self) -> String {
        let outcomes = self.outcomes.iter();
        let outcomes = outcomes.map(|(name, count)| format!(" {count} {}", name.replace('_', " ")));
        let outcomes = outcomes.collect::<Vec<_>>().join(",");
        let colon = if outcomes.is_empty() { "" } else { ":" };
        let reviews = count(self.reviews as usize, "review");
        format!(
            "{reviews} showed {}{colon}{outcomes}.",
            count(self.acted_upon.of as usize, "finding")
        )
    }

    fn breakdowns(&self) -> [(&'static str, &[Group]); 4] {
        [
            ("repository", &self.by_repository),
            ("category", &self.by_category),
            ("lens", &self.by_lens),
            ("model", &self.by_model),
        ]
    }

    /// For each weak category, what is wrong and the command that mutes it.
    fn offers(&self) -> impl Iterator<Item = (String, String)> {
        self.weak_categories.iter().map(|Group { name, acted_upon }| {
            let quoted = shlex::try_quote(name).unwrap_or_default();
            let Rate { count, of } = acted_upon;
            (
                format!("You acted on {count} of the last {of} \"{name}\" findings. To mute them:"),
                format!("prelook stats --mute={quoted}"),
            )
        })
    }
}

fn is_acted_upon(known: &Known) -> bool {
    matches!(known.outcome, Outcome::Applied | Outcome::FixedByHand | Outcome::Replied)
}

fn outcome_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Applied => "applied",
        Outcome::FixedByHand => "fixed_by_hand",
        Outcome::Replied => "replied",
        Outcome::Dismissed { .. } => "dismissed",
        Outcome::ResolvedUnchanged => "resolved_unchanged",
        Outcome::Ignored => "ignored",
    }
}

/// The largest first.
fn groups(findings: &[&Known], name: fn(&Known) -> &str) -> Vec<Group> {
    let mut rates = BTreeMap::<&str, Rate>::new();
    for known in findings {
        rates.entry(name(known)).or_default().add(is_acted_upon(known));
    }
    let group = |(name, acted_upon): (&str, Rate)| Group { name: name.into(), acted_upon };
    let mut groups: Vec<Group> = rates.into_iter().map(group).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.acted_upon.of));
    groups
}

fn monday_of(second: i64) -> Option<Date> {
    let date = TimeZone::UTC.to_datetime(Timestamp::from_second(second).ok()?).date();
    date.checked_sub(date.weekday().to_monday_zero_offset().days()).ok()
}

fn weeks(findings: &[&Known]) -> Vec<Group> {
    let mut rates = BTreeMap::<Date, Rate>::new();
    for known in findings {
        if let Some(monday) = monday_of(known.first_seen) {
            rates.entry(monday).or_default().add(is_acted_upon(known));
        }
    }
    let (Some(first), Some(last)) = (rates.keys().next(), rates.keys().next_back()) else {
        return Vec::new();
    };
    let mondays = last.series((-1).week()).take_while(|monday| monday >= first).take(MOST_WEEKS);
    let group = |monday: Date| Group {
        name: monday.to_string(),
        acted_upon: rates.get(&monday).copied().unwrap_or_default(),
    };
    let mut weeks: Vec<Group> = mondays.map(group).collect();
    weeks.reverse();
    weeks
}

/// `findings` are oldest first. The latest decide, so that a category can recover.
fn weak_categories(findings: &[&Known], muted: &[String]) -> Vec<Group> {
    let mut categories = groups(findings, |known| &known.finding.category);
    categories.retain_mut(|Group { name, acted_upon }| {
        let own = findings.iter().rev().filter(|known| known.finding.category == *name);
        *acted_upon = own.take(WEAK_SAMPLE).copied().map(is_acted_upon).collect();
        acted_upon.of == WEAK_SAMPLE as u64
            && acted_upon.share().is_some_and(|share| share < WEAK_SHARE)
            && !muted.contains(name)
    });
    categories
}

#[cfg(test)]
mod tests;
