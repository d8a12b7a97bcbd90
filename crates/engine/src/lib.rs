//! Turns goals into steps, and schedules them
