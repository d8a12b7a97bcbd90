//! Outside programs: found or fetched, and started so that none outlives plumb.

pub mod process;
