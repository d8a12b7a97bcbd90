//! The engine against an in-memory world, on a paused clock.

mod expansion;
mod failures;
mod options;
mod random;
mod scale;
mod selection;
mod stack;
mod steps;
mod workshop;
mod world;
