//! Printing a review in the format that was asked for.

use anyhow::Result;

use super::Context;
use crate::finding::{Finding, Review};
use crate::report::{self, TextOptions};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Sarif,
}

/// For a result that is no review.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: Format,
    /// Also print the findings past the budget, and what was refuted or dismissed
    #[arg(long)]
    all: bool,
}

impl Output {
    pub fn review(&self, review: &Review, context: &Context) -> Result<()> {
        match self.format {
            Format::Text => {
                context.print_styled(report::text(review, &self.options(review, context)))
            }
            Format::Json => context.print_json(&report::json(review))?,
            Format::Markdown => context.print(report::markdown(review)),
            Format::Sarif => context.print_json(&report::sarif(review))?,
        }
        Ok(())
    }

    pub fn finding(&self, review: &Review, finding: &Finding, context: &Context) -> Result<()> {
        match self.format {
            Format::Text => {
                context.print_styled(report::finding_text(finding, &self.options(review, context)));
            }
            Format::Json => context.print_json(&report::finding_json(finding))?,
            Format::Markdown => context.print(report::finding_markdown(finding)),
            Format::Sarif => {
                self.review(
                    &Review { findings: vec![finding.clone()], ..review.clone() },
                    context,
                )?;
            }
        }
        Ok(())
    }

    fn options(&self, review: &Review, context: &Context) -> TextOptions {
        TextOptions { all: self.all, pull_request: review.pull_request, ..context.text_options() }
    }
}
