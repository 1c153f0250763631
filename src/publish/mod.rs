//! A pure plan from a review and the pull request's state, and its execution.

/// What became of a plan.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    /// One sentence.
    pub headline: String,
    /// What happened to each finding, and what failed, a line each.
    pub details: Vec<String>,
    /// The pull request's page.
    pub url: String,
    /// False when some of the plan was not carried out.
    pub is_complete: bool,
}
