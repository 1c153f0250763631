//! Providers, tiers, fallbacks and usage.
//!
//! It knows nothing of reviews: a prompt and a schema go in, and JSON comes out.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::finding::Call;

/// Which of the configured models answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Light,
    Medium,
    /// The heavy tier; later attempts go to other models where those are set.
    Heavy {
        attempt: u32,
    },
    /// The refuter's own model, else the heavy tier's.
    Refuter,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub route: Route,
    /// For [`Call::purpose`].
    pub purpose: String,
    pub system: String,
    /// The user's message in parts, the longest-lived first, so that prompt caches hit.
    pub parts: Vec<String>,
    /// `findings`, `verdict`, `proof` and so on.
    pub schema_name: &'static str,
    pub schema: Value,
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// An object, which need not fit the schema.
    pub json: Value,
    pub model: String,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: Value,
}

/// What a model may call before it answers.
#[async_trait::async_trait]
pub trait Tools: Send + Sync {
    fn specs(&self) -> Vec<ToolSpec>;

    /// The result or the error, as text for the model.
    async fn call(&self, name: &str, arguments: Value) -> String;
}

#[derive(Clone, Debug)]
pub struct ModelError {
    pub kind: ErrorKind,
    /// The cause and the next step, with no key in it.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Cancelled,
    /// No other request can succeed either: a bad key, an unknown model, an unreachable server.
    Fatal,
    /// This request failed, after its retries and fallbacks.
    Failed,
}

/// The configured models. Cloning is cheap, and clones share what was learnt about each server.
#[derive(Clone)]
pub struct Models {}

impl Models {
    /// The models in the settings, else a provider whose key is in the environment, else a local
    /// Ollama; `None` with neither. Sends no prompt, and no request at all for a named model.
    pub async fn resolve(config: &Config) -> anyhow::Result<Option<Self>> {
        todo!()
    }

    /// The first model of the route, as `provider/name`.
    pub fn name(&self, route: Route) -> String {
        todo!()
    }

    /// All about the route that shapes its answers, for cache keys.
    pub fn identity(&self, route: Route) -> String {
        todo!()
    }

    pub fn is_local(&self) -> bool {
        todo!()
    }

    /// How many tokens of prompt the route's first model takes, with room left for the reply.
    /// May ask a local server, once.
    pub async fn prompt_tokens(&self, route: Route) -> u32 {
        todo!()
    }

    /// Whether the settings let this route use tools.
    pub fn allows_tools(&self, route: Route) -> bool {
        todo!()
    }

    /// Asks, with retries and fallbacks. `paid` hears of each exchange that was billed, also when
    /// the request fails in the end.
    pub async fn complete(
        &self,
        request: &Request,
        tools: Option<&dyn Tools>,
        paid: &(dyn Fn(Call) + Send + Sync),
        cancel: &CancellationToken,
    ) -> Result<Reply, ModelError> {
        todo!()
    }
}
