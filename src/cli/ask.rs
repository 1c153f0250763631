//! `prelook ask`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::TextOrJson;
use super::progress::Progress;
use super::{Context, Exit};
use crate::config::Overrides;
use crate::finding::Usage;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// What you want to know, such as "who calls total, and with what?"
    #[arg(required = true)]
    question: Vec<String>,
    /// The model to ask, in place of the medium tier's
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let question = args.question.join(" ");
    ensure!(!question.trim().is_empty(), "The question is empty. Write it after `prelook ask`.");
    let workspace = context.workspace()?;
    let overrides = Overrides::of_flags(json!({ "model": args.model }));
    let (progress, cancel) = (Progress::new(context), context.cancel_on_interrupt()?);
    let answer = context.block_on(workspace.ask(&question, overrides, progress.events(), cancel));
    drop(progress);
    let answer = answer?;
    let text = match answer.text {
        Ok(text) => text,
        Err(error) => {
            context.error(&error.into());
            return Ok(Exit::Failed);
        }
    };
    let usage = answer.usage;
    match args.format {
        TextOrJson::Text => {
            context.print(text);
            context.note("");
            answer.notices.iter().for_each(|notice| context.note(notice));
            context.note(cost(&usage));
        }
        TextOrJson::Json => context.print_json(&json!({
            "version": 1,
            "answer": text,
            "model": answer.model,
            "citations": answer.citations,
            "notices": answer.notices,
            "usage": {
                "calls": usage.calls.len(),
                "input_tokens": usage.total(|call| call.input_tokens),
                "cached_tokens": usage.total(|call| call.cached_tokens),
                "cost": usage.cost(),
                "output_tokens": usage.total(|call| call.output_tokens),
            },
        }))?,
    }
    Ok(Exit::Done)
}

fn cost(usage: &Usage) -> String {
    let calls = report::count(usage.calls.len(), "model call");
    let input = report::number(usage.total(|call| call.input_tokens));
    let output = report::number(usage.total(|call| call.output_tokens));
    let money = usage.cost().map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    format!("{calls}, {input} tokens in, {output} out{money}")
}
