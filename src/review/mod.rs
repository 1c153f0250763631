//! From evidence to findings: lenses, built-in checks, the gate, the refuter and the ranking.
//!
//! It knows nothing of editors, terminals or forges. The model reads and suggests; code decides.

mod asker;
mod builtin;
mod cache;
mod carry;
mod fit;
mod fix;
mod gaps;
mod gate;
mod identity;
mod ledger;
mod lens;
mod locate;
mod overview;
mod pipeline;
pub mod prove;
mod rank;
mod refute;
mod reply;
mod step;
mod units;

pub use asker::Asker;
pub use carry::{Carry, settle};
pub use lens::{Lens, Plan};
pub use pipeline::{Job, run};
