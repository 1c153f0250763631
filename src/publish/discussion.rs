//! What a pull request's comments say: which are ours, and what people made of them.

use super::marker::{FindingMarker, Marked, Status, SummaryMarker};
use super::text;
use crate::change::LineRange;
use crate::finding::Finding;
use crate::forge::{Comment, Thread};

#[derive(Debug, Default)]
pub struct Discussion {
    /// Each finding that was ever posted, once.
    pub records: Vec<Record>,
    pub summary: Option<(Thread, SummaryMarker)>,
    /// Everyone else's threads, and those that the user wrote by hand.
    pub others: Vec<Thread>,
}

/// The traces of one finding. It has a row, a thread, or both.
#[derive(Debug)]
pub struct Record {
    /// The newest word on it: from the summary's row, else from its comment.
    pub marker: FindingMarker,
    pub has_row: bool,
    /// Oldest first.
    pub threads: Vec<Posted>,
}

#[derive(Clone, Debug)]
pub struct Posted {
    pub marker: FindingMarker,
    pub thread: Thread,
}

impl Record {
    /// The thread that stands for the finding now. One that ended with a fix does not, so a bug
    /// that comes back is raised again.
    pub fn live(&self) -> Option<&Posted> {
        self.threads.last().filter(|posted| match posted.marker.status {
            Status::Fixed => posted.is_reopened(),
            _ => !(posted.thread.is_resolved && self.marker.status == Status::Fixed),
        })
    }

    pub fn has_replies(&self) -> bool {
        self.threads.iter().any(|posted| !posted.thread.replies.is_empty())
    }

    fn markers(&self) -> impl Iterator<Item = &FindingMarker> {
        self.threads.iter().map(|posted| &posted.marker).chain([&self.marker])
    }
}

impl Posted {
    /// Whether prelook resolved it, and someone opened it again.
    pub fn is_reopened(&self) -> bool {
        self.marker.was_resolved && !self.thread.is_resolved
    }
}

impl Discussion {
    /// A marker counts only in a comment by `identity`, as anyone can paste one.
    pub fn read(threads: Vec<Thread>, identity: &str) -> Self {
        let mut discussion = Self::default();
        let mut rows = Vec::new();
        for thread in threads {
            let is_ours =
                !identity.is_empty() && thread.first.author.eq_ignore_ascii_case(identity);
            let Marked { summary, mut findings, .. } = Marked::parse(&thread.first.body);
            match (summary, thread.spot.is_some()) {
                (Some(marker), false) if is_ours => {
                    if discussion.summary.is_none() {
                        (rows, discussion.summary) = (findings, Some((thread, marker)));
                    }
                }
                (None, true) if is_ours && findings.len() == 1 => {
                    let marker = findings.remove(0);
                    let record = discussion.record_for(&marker);
                    record.marker = marker.clone();
                    record.threads.push(Posted { marker, thread });
                }
                _ => discussion.others.push(thread),
            }
        }
        for row in rows {
            let record = discussion.record_for(&row);
            (record.marker, record.has_row) = (row, true);
        }
        discussion
    }

    fn record_for(&mut self, marker: &FindingMarker) -> &mut Record {
        let known = self.records.iter().position(|record| record.marker.id == marker.id);
        let index = known.unwrap_or_else(|| {
            self.records.push(Record {
                marker: marker.clone(),
                has_row: false,
                threads: Vec::new(),
            });
            self.records.len() - 1
        });
        &mut self.records[index]
    }

    pub fn threads(&self) -> impl DoubleEndedIterator<Item = &Posted> {
        self.records.iter().flat_map(|record| &record.threads)
    }

    /// Whether the finding has an open comment that was made on this head.
    pub fn has_comment(&self, id: &str, head: &str) -> bool {
        let is_it =
            |own: &FindingMarker| own.id == id && own.head == head && own.status == Status::Open;
        self.threads().any(|posted| is_it(&posted.marker))
    }

    /// Whether the summary says that a complete review read this head, perhaps abbreviated.
    pub fn has_reviewed(&self, head: &str) -> bool {
        self.summary.as_ref().is_some_and(|(_, own)| own.is_complete && own.head.starts_with(head))
    }

    /// For each finding, the index of its record. The surest likeness pairs first, and no record
    /// stands for two findings.
    pub fn pair(&self, findings: &[&Finding]) -> Vec<Option<usize>> {
        let likenesses: [fn(&FindingMarker, &FindingMarker) -> bool; 4] = [
            |one, other| one.id == other.id,
            |one, other| one.text == other.text,
            |one, other| !one.fix.is_empty() && one.fix == other.fix,
            |one, other| {
                one.code == other.code && text::share_of_words(&one.title, &other.title) > 0.6
            },
        ];
        let markers: Vec<_> =
            findings.iter().map(|finding| FindingMarker::of(finding, "")).collect();
        let mut pairs = vec![None; findings.len()];
        for is_alike in likenesses {
            for (index, marker) in markers.iter().enumerate() {
                pairs[index] = pairs[index].or_else(|| {
                    (0..self.records.len()).filter(|record| !pairs.contains(&Some(*record))).find(
                        |record| self.records[*record].markers().any(|own| is_alike(marker, own)),
                    )
                });
            }
        }
        pairs
    }

    /// Whether a person has said much the same about these lines.
    pub fn is_raised_by_hand(&self, finding: &Finding, range: LineRange) -> bool {
        let near = LineRange::new(range.start.saturating_sub(2), range.end.saturating_add(2));
        self.others.iter().any(|thread| {
            thread.spot.as_ref().is_some_and(|spot| {
                spot.path == finding.path.as_str()
                    && spot.line.is_some_and(|line| near.contains(line))
            }) && !Marked::parse(&thread.first.body).has_marker()
                && text::share_of_words(&finding.title, &thread.first.body) > 0.7
        })
    }

    /// The threads as a review reads them, within `budget` characters: first those with an answer
    /// or a decision, and among them the newest.
    pub fn transcript(&self, budget: usize) -> String {
        let words = |comment: &Comment| {
            let body = Marked::parse(&comment.body).visible;
            format!("{}: {}\n", comment.author, text::cut(body, 1500))
        };
        // Our own words alone would only make a model agree with itself.
        let answered = self.threads().filter(|posted| {
            !posted.thread.replies.is_empty()
                || posted.thread.is_resolved && posted.marker.status != Status::Fixed
        });
        let mut threads: Vec<&Thread> =
            self.others.iter().chain(answered.map(|posted| &posted.thread)).rev().collect();
        threads.sort_by_key(|thread| {
            (thread.replies.is_empty() && !thread.is_resolved, thread.spot.is_none())
        });
        let (mut transcript, mut left) = (String::new(), budget);
        for thread in threads {
            let place = thread.spot.as_ref().map_or("the pull request".into(), |spot| {
                spot.line.map_or(spot.path.clone(), |line| format!("{}:{line}", spot.path))
            });
            let state = if thread.is_resolved { "resolved" } else { "open" };
            let comments: String =
                [&thread.first].into_iter().chain(&thread.replies).map(words).collect();
            let entry = format!("On {place} ({state}):\n{comments}\n");
            if let Some(rest) = left.checked_sub(entry.chars().count()) {
                transcript.push_str(&entry);
                left = rest;
            }
        }
        transcript
    }
}

/// Splits an account's drafts into those that an interrupted publish left, and the user's own.
pub fn split_drafts(drafts: Vec<Comment>) -> (Vec<Comment>, Vec<Comment>) {
    drafts.into_iter().partition(|draft| Marked::parse(&draft.body).has_marker())
}
