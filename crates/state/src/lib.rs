//! A stack's records, journal and encryption
