//! The two kinds of paid step, a lens on a packet and a hearing, each run as a task of its own.

use std::sync::Arc;

use anyhow::Result;

use super::asker::{Asker, Unanswered};
use super::cache::Basis;
use super::lens::Lens;
use super::refute::{Hearing, Verdict};
use super::reply::Reading;
use crate::evidence::explore::Explorer;
use crate::evidence::{self, Evidence, Item, ItemKind, Packet};
use crate::finding::Place;
use crate::model::{Reply, Request, Tools};
use crate::process;

/// A claim needs less than a packet does.
pub const CLAIM_TOKENS: u32 = 8000;

/// What every step needs.
#[derive(Clone)]
pub struct Steps {
    pub evidence: Arc<Evidence>,
    pub asker: Arc<Asker>,
    pub packet_tokens: u32,
}

pub struct Answer<Value> {
    pub value: Value,
    pub model: String,
    pub basis: Basis,
}

impl Steps {
    pub async fn look(self, lens: &Lens, items: Vec<Item>) -> Result<Answer<Reading>, Unanswered> {
        let request =
            lens.request(&items, &self.evidence.sources.settings.review, &self.asker.models);
        self.ask(request, Basis::default(), Reading::parse).await
    }

    pub async fn hear(self, hearing: Hearing) -> Result<Answer<Vec<Verdict>>, Unanswered> {
        let (evidence, findings) = (self.evidence.clone(), hearing.findings().to_vec());
        let tokens = self.packet_tokens.min(CLAIM_TOKENS);
        let gathered = process::blocking(move || {
            let (mut items, mut room) = (Vec::new(), tokens);
            for (index, finding) in findings.iter().enumerate() {
                let mut more = evidence.for_claim(finding, room / (findings.len() - index) as u32);
                more.retain(|item| !items.contains(item));
                room = room.saturating_sub(evidence::tokens(&evidence::render(&more)));
                items.extend(more);
            }
            Ok((Basis::of(&items, &*evidence.sources.tree), items))
        });
        let (basis, items) =
            gathered.await.map_err(|error| Unanswered::Failed(format!("{error:#}")))?;
        let request = hearing.request(&items);
        self.ask(request, basis, |reply| hearing.read(reply)).await
    }

    async fn ask<Value>(
        &self,
        request: Request,
        mut basis: Basis,
        parse: impl FnOnce(&serde_json::Value) -> Result<Value, String>,
    ) -> Result<Answer<Value>, Unanswered> {
        let sources = &self.evidence.sources;
        let may_explore = self.asker.models.allows_tools(request.route) && !sources.diff_only;
        let explorer = may_explore.then(|| Explorer::new(sources.clone()));
        let tools = explorer.as_ref().map(|explorer| explorer as &dyn Tools);
        let Reply { json, model } = self.asker.ask(&request, tools).await?;
        basis.tool_uses = explorer.map(|explorer| explorer.readings()).unwrap_or_default();
        match parse(&json) {
            Ok(value) => Ok(Answer { value, model, basis }),
            Err(problem) => Err(Unanswered::Failed(format!(
                "{model} did not answer as asked: {problem}. Review again, or choose a more capable model."
            ))),
        }
    }
}

/// What tools already report in the files of a packet, so that a lens does not say it again.
pub fn taken_item(taken: &[Place], packet: &Packet, evidence: &Evidence) -> Option<Item> {
    const MOST: usize = 30;
    let is_in_packet = |place: &&Place| {
        packet.units.iter().map(|&index| &evidence.units[index]).any(|unit| {
            unit.path == place.path && unit.range.is_some_and(|range| range.overlaps(place.range))
        })
    };
    let line = |place: &Place| {
        let note: String = crate::secrets::mask(&place.note).chars().take(200).collect();
        format!("{}:{}: {note}\n", place.path, place.range.start)
    };
    let text: String = taken.iter().filter(is_in_packet).take(MOST).map(line).collect();
    let why = "already reported by the project's tools, so taken: do not repeat these";
    (!text.is_empty()).then(|| Item::unplaced(ItemKind::Tool, why, text))
}
