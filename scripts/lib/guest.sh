# shellcheck shell=bash
# What scripts/guest boots: a kernel, and a root filesystem for it.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

guest_modules=(nvme ext4 overlay loop btrfs xfs fuse dm-mod)

# For a guest of another architecture than the host's, the folder that holds its programs and libraries.
foreign_root=

# download_kernel VERSION ARCHITECTURE: through the package that always depends on the newest build.
download_kernel() {
  local meta=linux-image-$1-cloud-$2 package
  if [[ $1 == 6.1 ]]; then meta=linux-image-cloud-$2; fi
  use_debian "$2" && package=$(apt-cache "${apt_options[@]}" depends "$meta" | grep -om1 "linux-image-$1\.[^ >]*") &&
    apt-get "${apt_options[@]}" download "$package" && unpack_kernel ready
}

# unpack_kernel FOLDER: from the package in the current folder, the kernel and the modules that guests load.
unpack_kernel() {
  local release module
  dpkg -x ./*.deb package || return
  mkdir "$1" && mv package/boot/vmlinuz-* "$1/vmlinuz" || return
  release=$(basename package/lib/modules/*)
  depmod -b package "$release" || return
  # Each comes after those that it depends on.
  modprobe -C /dev/null -d package -S "$release" --show-depends -a "${guest_modules[@]}" |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >modules || return
  mkdir "$1/modules"
  while read -r module; do
    xz -dcf "$module" >"$1/modules/$(basename "$module" .xz)" || return
    basename "$module" .xz >>"$1/modules/order"
  done <modules
}

# fetch_kernel VERSION ARCHITECTURE: prints the folder that holds it.
fetch_kernel() {
  cached "linux-$1-$2-$(checksum <<<"${guest_modules[*]}")" download_kernel "$1" "$2"
}

# find_program NAME: where the guest is to have it.
find_program() {
  local folder
  [[ -n $foreign_root ]] || { type -P "$1" && return; } || return
  for folder in /usr/bin /usr/sbin /bin /sbin; do
    [[ ! -e $foreign_root$folder/$1 ]] || { echo "$folder/$1" && return; }
  done
  return 1
}

# source_of FILE: where the host has it.
source_of() {
  if [[ -e $foreign_root$1 ]]; then echo "$foreign_root$1"; else echo "$1"; fi
}

# libraries_of FILE: all that it needs, directly or not. ldd works only for the host's architecture.
libraries_of() {
  local name
  if [[ -z $foreign_root ]]; then
    ldd "$1" 2>/dev/null | sed -n 's|^[^/]*\(/[^ ]*\) (0x.*|\1|p'
    return
  fi
  readelf -ld "$(source_of "$1")" 2>/dev/null | sed -n 's/.*\(interpreter: \|Shared library: \[\)\(.*\)\]/\2/p' |
    while read -r name; do
      [[ $name == /* ]] || name=$(cd "$foreign_root" && { compgen -G "lib/*-gnu/$name" || compgen -G "usr/lib/*-gnu/$name"; })
      echo "/${name#/}"
      [[ $name == */ld-linux* || $name == */libc.so* ]] || libraries_of "/$name"
    done
}

# add_program ROOT PROGRAM: a path, or a name on the PATH, with the libraries that it needs.
add_program() {
  local path=$2 file source
  [[ $path == */* ]] || path=$(find_program "$2") || die "there is no program '$2'" "install it, or give its path"
  path=$(realpath --no-symlinks "$path")
  [[ -f $(source_of "$path") ]] || die "there is no file $path" "build it first"
  for file in "$path" $(libraries_of "$path" | sort -u); do
    [[ ! -e $1$file || -L $1$file ]] || continue
    rm -f "$1$file"
    mkdir -p "$1${file%/*}"
    source=$(source_of "$file")
    # Debug information is most of what a guest would have to unpack.
    if [[ $file != /usr/* && $file != /lib* ]] &&
      "${foreign_root:+aarch64-linux-gnu-}strip" -g -o "$1$file" "$source" 2>/dev/null; then continue; fi
    cp -L "$source" "$1$file"
  done
}

# make_root ROOT KERNEL-FOLDER
make_root() {
  local program
  mkdir -p "$1"/{usr/bin,usr/sbin,proc,sys,dev,etc,scratch,tmp}
  chmod 1777 "$1/tmp"
  ln -s usr/bin "$1/bin"
  ln -s usr/sbin "$1/sbin"
  cp -r "$2/modules" "$1/modules"
  cp "$DIO_ROOT/scripts/lib/guest-init" "$1/init"
  printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$1/etc/passwd"
  printf '%s\n' root:x:0: nogroup:x:65534: >"$1/etc/group"
  # Busybox's own shell would run its applets in place of the real programs.
  for program in /bin/sh /bin/busybox unshare setpriv mkfs.btrfs; do add_program "$1" "$program"; done
  for program in $(busybox --list); do
    [[ -e $1/usr/bin/$program || -e $1/usr/sbin/$program ]] || ln -s busybox "$1/usr/bin/$program"
  done
}

# write_command ROOT VERSION COMMAND...: the script that guest-init runs.
write_command() {
  local root=$1 name word words=(env "DIO_GUEST=$2") program=$3
  shift 3
  for name in CI RC_PARAMS "${!GTEST_@}"; do
    if [[ -n ${!name:-} ]]; then words+=("$name=${!name}"); fi
  done
  [[ $program == */* ]] || program=$(find_program "$program")
  words+=("$(realpath --no-symlinks "$program")" "$@")
  {
    printf exec
    for word in "${words[@]}"; do printf " '%s'" "${word//\'/\'\\\'\'}"; done
  } >"$root/command"
}
