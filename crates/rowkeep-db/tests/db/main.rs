//! The databases, through the `Database` trait. `conformance` and `lifecycle` hold for every one of them.

mod address;
mod conformance;
mod harness;
mod lifecycle;
mod postgres;
mod postgres_login;
mod sqlite;
