//! The jobs against loopback stand-ins. Each test runs on SQLite and on PostgreSQL.

mod adding;
mod drifting;
mod enriching;
mod judging;
mod scanning;
mod scheduling;
mod sealing;
mod sweeping;
mod syncing;
mod world;
