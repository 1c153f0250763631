//! The project's own commands, confined.
