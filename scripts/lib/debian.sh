# shellcheck shell=bash
# Files from Debian 12 that are not to be installed: kernels, sources, and another architecture's libraries. apt gets
# lists of its own for them, so the system's stay as they are.

# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

DIO_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/dio-trace

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n '1s|/$||p' | grep .
}

# use_debian ARCHITECTURE: fetches the lists into the current folder, and sets `apt_options`. Mirrors keep the security
# archive, which alone has Linux 6.12, beside the main one.
use_debian() {
  local mirror
  mirror=$(debian_mirror || { run_apt update && debian_mirror; }) ||
    die "apt has no source for Debian 12" "run this on Debian 12, or in its container"
  printf '%s\n' {deb,deb-src}" $mirror"{" bookworm","-security bookworm-security"}" main" >sources.list
  mkdir -p lists/partial archives/partial
  touch status
  apt_options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$PWD"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" -o "APT::Architecture=$1"
    -o "APT::Architectures=$1" -o APT::Sandbox::User=root -o Acquire::Retries=3 -o Debug::NoLocking=true
    -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false)
  apt-get "${apt_options[@]}" update
}

# cached NAME COMMAND...: prints the path of a folder in the cache. If that is missing, the command runs in an empty
# folder, where it makes the folder `ready`.
cached() (
  mkdir -p "$DIO_CACHE"
  exec 9>"$DIO_CACHE/$1.lock"
  flock 9
  if [[ ! -d $DIO_CACHE/$1 ]]; then
    say "preparing $1"
    partial=$(mktemp -d "$DIO_CACHE/partial.XXXXXX") || exit
    trap 'rm -rf "$partial"' EXIT
    cd "$partial" || exit
    ("${@:2}") &>log || {
      tail -n 30 log >&2
      die "cannot prepare $1" "fix what is reported above, and check the free space in $DIO_CACHE"
    }
    mv ready "$DIO_CACHE/$1" || exit
  fi
  echo "$DIO_CACHE/$1"
)

# checksum FILE...: for the name of what is made from them.
checksum() {
  cat "$@" | sha256sum | cut -c1-8
}

# unpack_packages ARCHITECTURE PACKAGE...: with all that they depend on, into the folder `ready`.
unpack_packages() {
  local package link
  use_debian "$1" && apt-get "${apt_options[@]}" install -y --download-only --no-install-recommends "${@:2}" || return
  for package in archives/*.deb; do dpkg -x "$package" ready || return; done
  find ready -type l -lname '/*' | while read -r link; do ln -sfnr "ready$(readlink "$link")" "$link"; done
}

# unpacked LIST ARCHITECTURE: prints the folder that holds the packages of scripts/lib/packages/LIST.txt.
unpacked() {
  local packages
  mapfile -t packages < <(read_package_list "$1")
  cached "$1-$(checksum "$DIO_ROOT/scripts/lib/packages/$1.txt")" unpack_packages "$2" "${packages[@]}"
}

# configure_arm64 [CMAKE-OPTION...]: the cross-build, in build/arm64.
configure_arm64() {
  local root
  need_package_lists build arm64
  root=$(unpacked arm64-root arm64) || return
  # CMake keeps the paths of libraries that it has found.
  grep -qsF "=$root" "$DIO_ROOT/build/arm64/CMakeCache.txt" || rm -rf "$DIO_ROOT/build/arm64"
  configure arm64 "-DCMAKE_SYSROOT=$root" "$@"
}
