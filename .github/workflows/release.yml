name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  pack:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: The tag must be the version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: scripts/pack ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist

  release:
    needs: pack
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      # Each job has packed the same extension, so one copy is kept.
      - uses: actions/download-artifact@v4
        with:
          path: jobs
      - run: mkdir dist && for job in jobs/*; do cp "$job"/* dist; done
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
