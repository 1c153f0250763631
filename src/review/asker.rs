//! The one door to the models during a review. It counts what is spent, and shuts at the caps.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use tokio_util::sync::CancellationToken;

use crate::config::ReviewSettings;
use crate::evidence;
use crate::finding::{Call, Usage};
use crate::model::{ErrorKind, Models, Reply, Request, Tools};
use crate::process::lock;

/// Why a step has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanswered {
    Cancelled,
    Capped(String),
    Failed(String),
}

impl Unanswered {
    pub fn reason(&self) -> &str {
        match self {
            Self::Cancelled => "the review was cancelled",
            Self::Capped(reason) | Self::Failed(reason) => reason,
        }
    }
}

pub struct Asker {
    pub models: Models,
    cancel: CancellationToken,
    max_calls: u32,
    max_tokens: u64,
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    usage: Usage,
    requests: u32,
    /// An estimate for the requests that are under way.
    reserved_tokens: u64,
    /// The models that no request can reach, and why.
    unusable: HashMap<String, String>,
}

impl Asker {
    pub fn new(models: Models, settings: &ReviewSettings, cancel: CancellationToken) -> Self {
        let (max_calls, max_tokens) = (settings.max_calls, settings.max_tokens);
        Self { models, cancel, max_calls, max_tokens, spent: Mutex::default() }
    }

    pub async fn ask(
        &self,
        request: &Request,
        tools: Option<&dyn Tools>,
    ) -> Result<Reply, Unanswered> {
        let model = self.models.name(request.route);
        let texts = request.parts.iter().chain([&request.system]);
        let estimate = texts.map(|text| u64::from(evidence::tokens(text))).sum();
        self.reserve(&model, estimate)?;
        let paid = |call: Call| self.spent().usage.calls.push(call);
        let result = self.models.complete(request, tools, &paid, &self.cancel).await;
        let mut spent = self.spent();
        spent.reserved_tokens -= estimate;
        result.map_err(|error| match error.kind {
            ErrorKind::Cancelled => Unanswered::Cancelled,
            ErrorKind::Failed => Unanswered::Failed(error.message),
            ErrorKind::Fatal => {
                Unanswered::Failed(spent.unusable.entry(model).or_insert(error.message).clone())
            }
        })
    }

    pub fn calls(&self) -> Vec<Call> {
        self.spent().usage.calls.clone()
    }

    fn reserve(&self, model: &str, tokens: u64) -> Result<(), Unanswered> {
        let mut spent = self.spent();
        let used = spent.usage.total(|call| call.input_tokens.saturating_add(call.output_tokens));
        let capped = |what: String, setting| {
            Err(Unanswered::Capped(format!(
                "the cap of {what} was reached; review again to go on, or raise `review.{setting}`"
            )))
        };
        if self.cancel.is_cancelled() {
            return Err(Unanswered::Cancelled);
        }
        if let Some(reason) = spent.unusable.get(model) {
            return Err(Unanswered::Failed(reason.clone()));
        }
        if spent.requests.max(spent.usage.calls.len() as u32) >= self.max_calls {
            return capped(format!("{} calls", self.max_calls), "max_calls");
        }
        if used.saturating_add(spent.reserved_tokens + tokens) > self.max_tokens {
            return capped(format!("{} tokens", self.max_tokens), "max_tokens");
        }
        spent.requests += 1;
        spent.reserved_tokens += tokens;
        Ok(())
    }

    fn spent(&self) -> MutexGuard<'_, Spent> {
        lock(&self.spent)
    }
}
