//! The scheduler on its own: a pretended clock and pretended work, so that nothing sleeps.

mod random_graphs;
mod schedules;
mod simulation;
mod timers;
