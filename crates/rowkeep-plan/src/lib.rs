//! Checks a specification into a plan.
