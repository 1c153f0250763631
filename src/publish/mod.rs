//! A pure plan from a review and the pull request's state, and its execution.
