//! The components of the packages `eks` and `awsx`.
