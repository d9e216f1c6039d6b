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
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Each platform is Node's `process.platform`-`process.arch`, which ends its package's name.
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
          # tools/check-upgrade builds the previous release.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y tmux git-lfs git-crypt
      - run: tools/test
      - name: Build the release programs, and try them
        run: tools/demo
      - if: matrix.platform == 'linux-x64'
        run: PI_SUBAGENT_DEBUG_BUILD=1 tools/check-upgrade
      - name: Pack, and install the packages with npm and pnpm
        # The check watches processes through /proc.
        run: if [ "$RUNNER_OS" = Linux ]; then tools/check-install --no-git; else tools/pack target; fi
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          if-no-files-found: error
          path: target/*.tgz

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - uses: actions/download-artifact@v6
      - name: Publish the platform packages, and then the main one that depends on them
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          version=${GITHUB_REF_NAME#v}
          main=./linux-x64/pi-subagents-journal-$version.tgz
          test -f "$main" || { echo "the tag does not match the version in package.json"; exit 1; }
          for tarball in ./*/pi-subagents-journal-*-*64-"$version".tgz "$main"; do
            # A rerun skips what an earlier run has published.
            name=$(basename "$tarball" "-$version.tgz")
            [ -n "$(npm view "$name@$version" version 2>/dev/null)" ] || npm publish "$tarball"
          done
