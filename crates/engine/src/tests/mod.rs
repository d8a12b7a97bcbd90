//! The engine against an in-memory world, on a paused clock.

mod failures;
mod random;
mod stack;
mod steps;
mod world;
