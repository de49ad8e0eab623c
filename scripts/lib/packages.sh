# shellcheck shell=bash
# Installs missing packages. The lists are in scripts/lib/packages/.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

read_package_list() {
  grep -Ev '^(#|$)' "$DIO_ROOT/scripts/lib/packages/$1.txt"
}

# need_package_lists LIST...: everything in scripts/lib/packages/LIST.txt.
need_package_lists() {
  local list packages=()
  for list; do
    mapfile -t -O "${#packages[@]}" packages < <(read_package_list "$list")
  done
  need_packages "${packages[@]}"
}

# need_packages PACKAGE...: each is a Debian name, or several as "first|second", of which one will do.
need_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    expect_packages "$@"
    return
  fi
  in_turn "$DIO_ROOT/scripts/lib/packages" install_missing "$@"
}

# need_node_packages FOLDER...: what each folder's lock file lists.
need_node_packages() {
  local folder
  for folder; do in_turn "$DIO_ROOT/$folder" install_locked "$DIO_ROOT/$folder"; done
}

install_locked() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error >&2 ||
    die "cannot install the npm packages of $1" "fix what npm reported above, and run this again"
}

install_missing() {
  local installed choices name program missing=() chosen=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  for choices; do
    # These often come from elsewhere. Debian's Node and npm would then conflict with them, and the others are large.
    case $choices in
      nodejs | npm | rustc) program=${choices%js} ;;
      golang-go) program=go ;;
      default-jdk-headless) program=javac ;;
      *) program= ;;
    esac
    if [[ -n $program ]] && command -v "$program" >/dev/null; then continue; fi
    grep -qxF -e "${choices//|/$'\n'}" <<<"$installed" || missing+=("$choices")
  done
  ((${#missing[@]})) || return 0

  say "installing ${missing[*]}"
  # One unreachable source should not stop an install that the others can serve.
  run_apt update || say "apt-get update failed; going on with the package lists at hand"
  for choices in "${missing[@]}"; do
    name=$(first_offered "$choices") ||
      die "apt offers no package ${choices//|/ or }" "enable the source that has it (on Ubuntu, universe)"
    chosen+=("$name")
  done
  run_apt install -y --no-install-recommends "${chosen[@]}" ||
    die "cannot install ${chosen[*]}" "fix what apt-get reported above, and run this again"
}

run_apt() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@" >&2
}

# A virtual package has no candidate, which passes over Ubuntu's bpftool: a wrapper that may have nothing to run.
first_offered() {
  local name
  for name in ${1//|/ }; do
    if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then
      echo "$name"
      return
    fi
  done
  return 1
}

# Without apt, only programs can be looked for. CMake names a missing library later.
expect_packages() {
  local choices name program missing=()
  say "this system has no apt; it needs what Debian calls: $*"
  for choices; do
    for name in ${choices//|/ }; do
      case $name in
        g++) program=c++ ;;
        ninja-build) program=ninja ;;
        linux-perf | linux-tools-*) program=${choices%%|*} program=${program#linux-} ;;
        rocksdb-tools) program=db_bench ;;
        *-dev | *-headless | postgresql | fonts-* | bash-completion | ca-certificates | util-linux) continue 2 ;;
        qemu-system-x86) program=qemu-system-x86_64 ;;
        btrfs-progs) program=mkfs.btrfs ;;
        e2fsprogs) program=mkfs.ext4 ;;
        python3-pip) program=pip3 ;;
        etcd-server) program=etcd ;;
        etcd-client) program=etcdctl ;;
        binutils) program='strip' ;;
        kmod) program=depmod ;;
        xz-utils) program=xz ;;
        man-db) program='man' ;;
        nodejs) program=node ;;
        golang-go) program=go ;;
        iproute2) program=ip ;;
        maven) program=mvn ;;
        llvm-*) program=llvm-symbolizer ;;
        *) program=$name ;;
      esac
      if PATH=$PATH:/usr/sbin:/sbin command -v "$program" >/dev/null; then continue 2; fi
    done
    missing+=("${choices%%|*}")
  done
  if ((${#missing[@]})) && [[ -z ${DIO_ASSUME_PACKAGES:-} ]]; then
    die "these seem to be missing: ${missing[*]}" "install them, or set DIO_ASSUME_PACKAGES=1 to go on without them"
  fi
}
