//! Finds, fetches and starts outside programs
