//! Charts of our own, through the real helm.
