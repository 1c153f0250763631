//! One adapter for each forge, behind one trait.
