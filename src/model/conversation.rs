//! One request put to one model: its tool calls, its retries, and giving in to what is rejected.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::sleep;

use super::endpoint::{Backend, Endpoint, Sizes, seconds};
use super::failure::{Failure, Fault, excerpt};
use super::server::Vendor;
use super::wire::{Ending, Exchange, Quirk, Step, Tokens, Turn};
use super::{Request, ToolSpec, Tools, command, extract};
use crate::finding::Call;

/// A server that asks for a longer wait counts as unavailable.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const CALLS_PER_STEP: usize = 8;
/// Dense code takes this few.
const BYTES_PER_TOKEN: usize = 3;
const LAST_STEP_NOTE: &str = "\n\n[No more tool calls are possible. Answer now.]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Json,
    JsonOrProse,
}

pub struct Job<'a> {
    pub request: &'a Request,
    pub tools: Option<&'a dyn Tools>,
    pub paid: &'a (dyn Fn(Call) + Send + Sync),
    pub answer: Answer,
}

impl Job<'_> {
    /// An estimate that errs on the high side.
    pub fn prompt_tokens(&self) -> usize {
        let parts: usize = self.request.parts.iter().map(String::len).sum();
        (self.request.system.len() + parts) / BYTES_PER_TOKEN
    }
}

enum Outcome {
    Answered(Value),
    CalledTools(Turn),
}

pub struct Conversation<'a> {
    endpoint: &'a Endpoint,
    effort: Option<&'a str>,
    job: &'a Job<'a>,
    tools: Vec<ToolSpec>,
    steps: Vec<Step>,
    is_last: bool,
    /// Whether a reply held no JSON, as from a server that ignores the schema without a word.
    was_garbled: bool,
    schema_note: String,
}

impl<'a> Conversation<'a> {
    pub fn new(endpoint: &'a Endpoint, effort: Option<&'a str>, job: &'a Job<'a>) -> Self {
        let schema = &job.request.schema;
        let has_steps = endpoint.config.settings.models.tool_steps > 0;
        Self {
            endpoint,
            effort,
            job,
            tools: job.tools.filter(|_| has_steps).map(Tools::specs).unwrap_or_default(),
            steps: Vec::new(),
            is_last: false,
            was_garbled: false,
            schema_note: format!("Answer with one JSON object alone, of this schema:\n{schema}"),
        }
    }

    pub async fn run(mut self) -> Result<Value, Failure> {
        loop {
            match self.persist().await? {
                Outcome::Answered(json) => return Ok(json),
                Outcome::CalledTools(turn) => self.call_tools(turn).await,
            }
        }
    }

    async fn call_tools(&mut self, turn: Turn) {
        let sizes = self.endpoint.sizes().await;
        let used = self.exchange(sizes).prompt_bytes() + turn.progress().bytes + 2000;
        let mut room = (sizes.prompt() as usize * BYTES_PER_TOKEN).saturating_sub(used);
        let mut results = Vec::new();
        for (index, call) in turn.calls.iter().enumerate() {
            let mut result = match self.job.tools.filter(|_| index < CALLS_PER_STEP) {
                Some(tools) => tools.call(&call.name, call.parsed_arguments()).await,
                None => format!("Not run: one step takes {CALLS_PER_STEP} calls at most."),
            };
            if result.len() > room {
                result.replace_range(result.floor_char_boundary(room).., "\n[cut: no room left]");
            }
            room = room.saturating_sub(result.len());
            results.push(result);
        }
        let most = self.endpoint.config.settings.models.tool_steps as usize;
        self.is_last = room == 0 || self.steps.len() + 1 >= most;
        if let Some(result) = results.last_mut().filter(|_| self.is_last) {
            result.push_str(LAST_STEP_NOTE);
        }
        self.steps.push(Step { turn, results });
    }

    /// One exchange, repeated while there is reason to think that it may succeed.
    async fn persist(&mut self) -> Result<Outcome, Failure> {
        let settings = &self.endpoint.config.settings.models;
        let (mut retries, mut has_wasted) = (0, false);
        loop {
            self.rest().await?;
            let exchange = self.exchange(self.endpoint.sizes().await);
            let failure = match self.send(&exchange).await {
                Ok(outcome) => return Ok(outcome),
                Err(failure) => failure,
            };
            if let Some(quirk) = Quirk::mending(&failure, &exchange) {
                self.endpoint.adapt(quirk);
                continue;
            }
            self.endpoint.remember(&failure);
            let may_pass = match failure.fault {
                Fault::Busy | Fault::Broken => true,
                Fault::Unreachable => retries == 0,
                // Each of these costs a long wait or a whole reply.
                Fault::Silent | Fault::Garbled => !std::mem::replace(&mut has_wasted, true),
                Fault::Setup | Fault::Quota | Fault::Rejected | Fault::Final => false,
            };
            let is_late = failure.wait.is_some_and(|wait| wait > LONGEST_WAIT);
            if !may_pass || is_late || failure.forbids_retry || retries >= settings.retries {
                return Err(failure);
            }
            if failure.fault == Fault::Garbled {
                self.was_garbled = true;
            } else if failure.wait.is_none() {
                sleep(backoff(settings.retry_seconds, retries)).await;
            }
            retries += 1;
        }
    }

    /// Sits out the wait that the server asked of this request or of any other.
    async fn rest(&self) -> Result<(), Failure> {
        let wait = self.endpoint.readiness()?;
        if wait > LONGEST_WAIT {
            let wait = wait.as_secs();
            let message =
                format!("is rate-limited for {wait} s more. Wait, or set a `fallback` model.");
            return Err(Failure::new(Fault::Busy, message));
        }
        if !wait.is_zero() {
            sleep(wait).await;
        }
        Ok(())
    }

    fn exchange(&self, sizes: Sizes) -> Exchange<'_> {
        let (request, quirks) = (self.job.request, self.endpoint.quirks());
        let tools = if quirks.contains(&Quirk::NoTools) { &[] } else { self.tools.as_slice() };
        let is_last = self.is_last || (self.was_garbled && self.endpoint.is_local);
        // A local server holds the model to the schema from the first token, which rules out a call.
        let may_call = self.endpoint.is_local && !tools.is_empty() && !is_last;
        let is_enforced = !quirks.contains(&Quirk::NoSchema) && !may_call;
        let note = (!is_enforced || self.was_garbled).then_some(&self.schema_note);
        let parts = request.parts.iter().chain(note).map(String::as_str);
        Exchange {
            model: &self.endpoint.model,
            vendor: match &self.endpoint.backend {
                Backend::Server(server) => server.vendor,
                Backend::Command(_) => Vendor::Other,
            },
            request,
            parts: parts.filter(|part| !part.trim().is_empty()).collect(),
            schema: is_enforced.then_some(&request.schema),
            tools,
            is_last,
            steps: &self.steps,
            effort: self.effort.filter(|_| !quirks.contains(&Quirk::NoEffort)),
            sizes,
            quirks,
        }
    }

    async fn send(&self, exchange: &Exchange<'_>) -> Result<Outcome, Failure> {
        let (config, patience) = (&self.endpoint.config, self.endpoint.patience());
        let (started, mut turn) = (Instant::now(), Turn::default());
        let sent = match &self.endpoint.backend {
            Backend::Server(server) => server.exchange(config, exchange, patience, &mut turn).await,
            Backend::Command(line) => {
                command::run(line, &config.env, exchange, patience, &mut turn).await
            }
        };
        self.bill(exchange, &turn, started.elapsed());
        match sent {
            // The reply is whole and paid for; only the usage after it was lost.
            Err(Failure { fault: Fault::Broken | Fault::Silent, .. }) if turn.ending.is_some() => {}
            sent => sent?,
        }
        self.judge(exchange, turn)
    }

    fn bill(&self, exchange: &Exchange<'_>, turn: &Turn, time: Duration) {
        let written = turn.progress().bytes;
        if turn.tokens.is_none() && written == 0 && turn.ending.is_none() {
            return;
        }
        let estimate = |bytes: usize| bytes.div_ceil(4) as u64;
        let tokens = turn.tokens.unwrap_or_else(|| Tokens {
            input: estimate(exchange.prompt_bytes()),
            output: estimate(written),
            ..Tokens::default()
        });
        (self.job.paid)(Call {
            purpose: self.job.request.purpose.clone(),
            model: self.endpoint.name.clone(),
            input_tokens: tokens.input,
            cached_tokens: tokens.cached,
            output_tokens: tokens.output,
            millis: time.as_millis() as u64,
            cost: self.endpoint.cost(tokens),
        });
    }

    fn judge(&self, exchange: &Exchange<'_>, turn: Turn) -> Result<Outcome, Failure> {
        check_ending(&turn, exchange.sizes)?;
        if let Some(read) = turn.tokens.map(|tokens| tokens.input)
            && is_silently_cut(read, exchange)
        {
            return Err(Failure::too_long(&format!("the server read only {read} tokens of it")));
        }
        if !turn.calls.is_empty() && !exchange.tools.is_empty() && !exchange.is_last {
            return Ok(Outcome::CalledTools(turn));
        }
        let schema = &self.job.request.schema;
        let json = match self.job.answer {
            Answer::Json => extract::object(&turn.text, schema),
            Answer::JsonOrProse => extract::text_field(&turn.text, schema),
        };
        // LM Studio may file a structured answer under the reasoning.
        let misfiled = || serde_json::from_str(&turn.reasoning).ok().filter(Value::is_object);
        let is_empty = turn.text.trim().is_empty();
        let json = json.or_else(|| misfiled().filter(|_| is_empty));
        json.map(Outcome::Answered).ok_or_else(|| {
            let problem = match () {
                () if !turn.calls.is_empty() => "kept calling tools and gave no answer".to_owned(),
                () if is_empty => "sent an empty reply".to_owned(),
                () => format!("did not answer in JSON: \"{}\"", excerpt(&turn.text)),
            };
            Failure::new(Fault::Garbled, format!("{problem}. Try again, or use another model."))
        })
    }
}

fn check_ending(turn: &Turn, sizes: Sizes) -> Result<(), Failure> {
    let (fault, message) = match &turn.ending {
        Some(Ending::Finished) => return Ok(()),
        None => return Err(Failure::broken("the stream ended early")),
        Some(Ending::Cut) => {
            let limit = sizes.output;
            let remedy = "Raise the model's `output` in your settings, or lower its effort";
            (Fault::Final, format!("was cut off at its limit of {limit} tokens. {remedy}."))
        }
        Some(Ending::Refused) => {
            let words = excerpt(&turn.text);
            let words = if words.is_empty() { words } else { format!(": \"{words}\"") };
            (Fault::Final, format!("refused to answer{words}. Use another model."))
        }
        Some(Ending::Other(reason)) => {
            (Fault::Garbled, format!("ended its reply with `{}`. Try again.", excerpt(reason)))
        }
    };
    Err(Failure::new(fault, message))
}

/// A server that cuts a prompt gives no sign but a count of tokens that equals its context size:
/// the one that was asked for, or a power of two that is too low for the text.
fn is_silently_cut(read: u64, exchange: &Exchange<'_>) -> bool {
    let is_round = read >= 2048 && (read.is_power_of_two() || (read + 1).is_power_of_two());
    let is_low = read < exchange.prompt_bytes() as u64 / 5;
    read == u64::from(exchange.sizes.context) || (is_round && is_low)
}

/// Doubles with each retry, and varies so that requests that failed together do not return together.
fn backoff(first: f64, retries: u32) -> Duration {
    let jitter = 1.0 + (RandomState::new().hash_one(retries) % 250) as f64 / 1000.0;
    seconds(first * f64::from(1 << retries.min(16)) * jitter).min(LONGEST_WAIT)
}
