//! Tests of hop.
