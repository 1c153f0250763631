//! Questions about the repository, answered with read-only tools.
