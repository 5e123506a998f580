//! The tools that run no tests.

use super::{Role, Tool};

#[rustfmt::skip]
pub(super) const OTHERS: &[Tool] = &[
    Tool { calls: &["biome", "cargo check", "cargo clippy", "eslint", "flake8", "go vet", "mypy", "pyright", "ruff", "tsc"], ..Tool::new(Role::Checker) },
    Tool { calls: &["cargo build", "cc", "cmake", "gcc", "go build"], ..Tool::new(Role::Builder) },
    Tool {
        calls: &[".", ":", "[", "cat", "cd", "echo", "exit", "export", "grep", "head", "mkdir", "printf", "read", "rm", "set", "source", "tail", "tee", "test", "true"],
        ..Tool::new(Role::Glue)
    },
];
