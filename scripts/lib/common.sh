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

# configure PRESET [CMAKE-OPTION...]: shows CMake's output only if it fails.
configure() {
  local output
  output=$(cmake -S "$DIO_ROOT" --preset "$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  die "cannot configure the $1 build" "the packages that it needs are listed in scripts/lib/packages/"
}

# compile PRESET [TARGET...]: a job for each core, since Ninja's two extra jobs cost memory and gain nothing.
compile() {
  local preset=$1
  shift
  cmake --build "$DIO_ROOT/build/$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${1:+--target "$@"}
}

# need_node_packages FOLDER...: what each folder's lock file lists, unless that is installed already.
need_node_packages() {
  local folder
  for folder; do
    folder=$DIO_ROOT/$folder
    [[ $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]] ||
      npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error >&2 ||
      die "cannot install the npm packages of $folder" "fix what npm reported above, and run this again"
  done
}
