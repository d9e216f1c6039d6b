name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # Each platform is Node's `process.platform`-`process.arch`, which names its folder in prebuilt/.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    env:
      # Pinned, since a newer clippy brings new warnings and any warning fails.
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y tmux
      - run: tools/test
      - name: Build the release programs, and try them
        run: tools/demo
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          if-no-files-found: error
          path: |
            target/release/pi-subd
            target/release/pi-sub-inspect

  package:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v6
        with:
          pattern: "{linux,darwin}-*"
          path: prebuilt
      # An artifact does not keep its mode.
      - run: chmod +x prebuilt/*/* && prebuilt/linux-x64/pi-subd --version && npm pack
      - uses: actions/upload-artifact@v5
        with:
          name: package
          if-no-files-found: error
          path: "*.tgz"
