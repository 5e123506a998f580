name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # scripts/check-api reads the latest release from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The minimum version that Cargo.toml states.
      - run: rustup toolchain install 1.95 --component rustfmt,clippy && rustup default 1.95
      - run: .ci/run
