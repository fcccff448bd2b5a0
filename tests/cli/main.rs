//! Drives the binary from outside, against real databases.

mod ledger;
mod manual;
mod outages;
mod sandbox;
mod scripts;
