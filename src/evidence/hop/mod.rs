//! One hop from the changed lines: the definitions that they use, and the callers of what changed.
