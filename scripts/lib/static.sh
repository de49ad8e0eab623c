# shellcheck shell=bash
# The static executable, and the OCI image that holds it.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# build_archives MACHINE [COMPILER-OPTION...]: the libraries of which Debian has no usable archive, from its sources, so
# that they match its headers and have its fixes. Its libcurl.a would need a dozen libraries for other protocols.
build_archives() {
  local target=$1-linux-gnu options=(-O2 -fPIE -DNDEBUG -ffunction-sections -fdata-sections "${@:2}") name protocol without=()
  use_debian "$(dpkg --print-architecture)" && apt-get "${apt_options[@]}" source curl simdjson cpp-httplib fmtlib || return
  mkdir ready
  cp fmtlib-*/src/format.cc fmt.cc && cp simdjson-*/singleheader/simdjson.cpp simdjson.cc &&
    python3 cpp-httplib-*/split.py --out split && cp split/httplib.cc cpp-httplib.cc || return
  for name in fmt simdjson cpp-httplib; do
    "$target-g++" "${options[@]}" -std=c++17 -DCPPHTTPLIB_{OPENSSL,ZLIB,BROTLI}_SUPPORT -c "$name.cc" &&
      "$target-ar" rcs "ready/lib$name.a" "$name.o" || return
  done &
  for protocol in ftp file ldap rtsp dict telnet tftp pop3 imap smb smtp gopher mqtt doh; do
    without+=("--disable-$protocol")
  done
  (
    cd curl-*/ && ./configure --quiet --host "$target" --disable-shared --disable-dependency-tracking --with-openssl \
      --without-{ca-bundle,ca-path,brotli,zstd,libpsl,libgsasl,librtmp,libidn2,nghttp2} "${without[@]}" \
      "CC=$target-gcc ${options[*]}" PKG_CONFIG=false && make --silent -C lib -j "$(nproc)" &&
      cp lib/.libs/libcurl.a ../ready
  ) && wait $!
}

# build_static MACHINE: prints the executable's path. MACHINE is as uname -m has it.
build_static() {
  local preset=release options=() archives build tests=-DDIO_TESTS=OFF
  need_package_lists build static
  [[ $1 == "$(uname -m)" ]] || preset=arm64
  build=$DIO_ROOT/build/$preset
  if grep -qsx 'DIO_TESTS:BOOL=ON' "$build/CMakeCache.txt"; then tests=-DDIO_TESTS=ON; fi
  if [[ $preset == arm64 ]]; then
    configure_arm64 "$tests" || return
    options=("--sysroot=$(unpacked arm64-root arm64)")
  else
    configure release "$tests"
  fi
  # The system's versions are part of the name, so that an update of its libraries makes new archives.
  archives=$(checksum <(declare -f build_archives) <(dpkg-query -W libcurl4 libsimdjson-dev libcpp-httplib-dev libfmt-dev))
  archives=$(cached "archives-$1-$archives" build_archives "$1" "${options[@]}") || return
  [[ $build/packaging/static/archives -ef $archives ]] || rm -f "$build/packaging/static/dio-trace-static"
  ln -sfn "$archives" "$build/packaging/static/archives"
  compile "$preset" dio-trace-static >&2 || die "cannot build the static executable" "fix what is reported above"
  install -C "$build/packaging/static/dio-trace-static" "$DIO_ROOT/build/dio-trace-$1"
  echo "$DIO_ROOT/build/dio-trace-$1"
}

# add_blob LAYOUT TYPE: stores standard input, and prints its descriptor.
add_blob() {
  local digest
  cat >"$1/blob"
  digest=$(sha256sum <"$1/blob" | cut -d' ' -f1)
  printf '"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s' "$2" "$digest" "$(stat -c %s "$1/blob")"
  mv "$1/blob" "$1/blobs/sha256/$digest"
}

digest_in() {
  grep -oE '[0-9a-f]{64}' <<<"$1"
}

# pack_image FOLDER NAME MACHINE CONFIG ARCHIVE: an OCI archive of one layer. Docker before 25 reads its manifest.json.
pack_image() (
  set -e
  pack=(tar --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 -c)
  platform='"architecture":"amd64","os":"linux"'
  [[ $3 == x86_64 ]] || platform=${platform/amd64/arm64}
  layout=$(mktemp -d)
  trap 'rm -rf "$layout"' EXIT
  mkdir -p "$layout/blobs/sha256"
  layer=$("${pack[@]}" -C "$1" . | add_blob "$layout" layer.v1.tar)
  config=$(add_blob "$layout" config.v1+json <<EOF
{$platform,"config":$4,"rootfs":{"type":"layers","diff_ids":["sha256:$(digest_in "$layer")"]}}
EOF
  )
  manifest=$(add_blob "$layout" manifest.v1+json <<EOF
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json","config":{$config},"layers":[{$layer}]}
EOF
  )
  cat >"$layout/index.json" <<EOF
{"schemaVersion":2,"manifests":[{$manifest,"platform":{$platform},
 "annotations":{"org.opencontainers.image.ref.name":"$2","io.containerd.image.name":"$2"}}]}
EOF
  cat >"$layout/manifest.json" <<EOF
[{"Config":"blobs/sha256/$(digest_in "$config")","RepoTags":["$2"],"Layers":["blobs/sha256/$(digest_in "$layer")"]}]
EOF
  echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
  "${pack[@]}" -f "$5" -C "$layout" oci-layout index.json manifest.json blobs
)

# build_image MACHINE EXECUTABLE: prints the archive's path. Beside the executable it has what a host would provide: a
# CA file, root's entry, folders for temporary files, and the terminals that `top` is likely to meet.
build_image() (
  set -e
  image=$DIO_ROOT/build/dio-trace-$1.oci.tar
  need_packages ca-certificates ncurses-base
  root=$(mktemp -d)
  trap 'rm -rf "$root"' EXIT
  cd "$root"
  umask 022
  install "$2" dio-trace
  install -D -m 644 /etc/ssl/certs/ca-certificates.crt etc/ssl/certs/ca-certificates.crt
  install -m 644 "$DIO_ROOT/packaging/copyright" copyright
  cp -rL /lib/terminfo etc/terminfo
  echo root:x:0:0::/: >etc/passwd
  echo root:x:0: >etc/group
  mkdir -p tmp var/tmp traces
  chmod 755 . && chmod 1777 tmp var/tmp
  pack_image . localhost/dio-trace:latest "$1" '{"Entrypoint":["/dio-trace"],"WorkingDir":"/traces"}' "$image"
  echo "$image"
)
