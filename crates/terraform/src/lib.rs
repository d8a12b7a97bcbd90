//! The Terraform providers for AWS, random and TLS, behind Pulumi's names.
