# shellcheck shell=bash
# What every script needs: messages, and running a command as root.

DIO_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# die MESSAGE [HINT]
die() {
  say "$1"
  if (($# > 1)); then printf '  hint: %s\n' "$2" >&2; fi
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo -- "$@"
  else
    die "cannot run '$*' as root: sudo is not installed" "run this script as root"
  fi
}

# in_turn FOLDER COMMAND...: runs it while no other script works on the folder, so that lint can run beside the tests.
in_turn() {
  local lock status=0
  mkdir -p "$1"
  exec {lock}<"$1"
  flock "$lock"
  "${@:2}" || status=$?
  flock --unlock "$lock"
  exec {lock}<&-
  return "$status"
}

# configure PRESET [CMAKE-OPTION...]: shows CMake's output only if it fails.
configure() {
  local output
  output=$(in_turn "$DIO_ROOT/build/$1" cmake -S "$DIO_ROOT" --preset "$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  die "cannot configure the $1 build" "the packages that it needs are listed in scripts/lib/packages/"
}

# compile PRESET [TARGET...]: a job for each core, since Ninja's two extra jobs cost memory and gain nothing.
compile() {
  local preset=$1
  shift
  in_turn "$DIO_ROOT/build/$preset" \
    cmake --build "$DIO_ROOT/build/$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${1:+--target "$@"}
}

# A port that no socket uses, below those that the kernel hands out.
unused_port() {
  local port=$((20000 + RANDOM % 10000))
  while grep -qsi "$(printf ':%04x ' "$port")" /proc/net/tcp /proc/net/tcp6; do port=$((port + 1)); done
  echo "$port"
}
