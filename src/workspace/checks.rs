//! The project's own checks, and proofs on request.
