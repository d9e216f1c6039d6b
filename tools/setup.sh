# Sourced by the other tools: installs Node 24 and Pi, and puts them on the PATH.
# It also builds the release programs, unless the caller makes a debug build of its own.
set -eu
cd "$(dirname "$0")/.."

install_packages() {
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
    (cd "$1" && npm ci --no-audit --no-fund --loglevel=error)
}

require_tmux() {
  command -v tmux >/dev/null && return
  echo "error: this drives Pi in tmux 3.2 or later, which is not installed" >&2
  echo "hint: apt-get install tmux, dnf install tmux or brew install tmux" >&2
  exit 1
}

install_packages .
[ -n "${PI_SUBAGENT_DEBUG_BUILD:-}" ] || tools/build
PATH="$PWD/node_modules/.bin:$PATH"
