//! A tier's models, tried in order.

use super::choose::Tier;
use super::conversation::{Conversation, Job};
use super::failure::Fault;
use super::{ErrorKind, ModelError, Reply};

pub async fn ask(tier: &Tier, job: &Job<'_>) -> Result<Reply, ModelError> {
    let mut sentences = Vec::new();
    let mut is_hopeless = true;
    for (place, endpoint) in std::iter::once(&tier.first).chain(&tier.fallbacks).enumerate() {
        let name = &endpoint.name;
        if place > 0 && job.prompt_tokens() > endpoint.sizes().await.prompt() as usize {
            sentences.push(format!("The fallback {name} is too small for this prompt."));
            is_hopeless = false;
            continue;
        }
        let failure = match Conversation::new(endpoint, tier.effort.as_deref(), job).run().await {
            Ok(json) => return Ok(Reply { json, model: name.clone() }),
            Err(failure) => failure,
        };
        let subject = if place == 0 { "The model" } else { "The fallback" };
        sentences.push(format!("{subject} {name} {}", failure.message));
        is_hopeless &= matches!(failure.fault, Fault::Setup | Fault::Quota | Fault::Unreachable);
        let goes_on = match failure.fault {
            Fault::Quota | Fault::Busy | Fault::Unreachable | Fault::Broken | Fault::Silent => true,
            // To hide a bad key behind a fallback would leave it bad.
            Fault::Setup | Fault::Garbled | Fault::Rejected | Fault::Final => place > 0,
        };
        if !goes_on {
            break;
        }
    }
    let kind = if is_hopeless { ErrorKind::Fatal } else { ErrorKind::Failed };
    Err(ModelError { kind, message: sentences.join(" ") })
}
