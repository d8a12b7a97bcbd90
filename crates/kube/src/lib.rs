//! The Kubernetes provider
