// Keeps the static executable from depending on the machine that it was copied to. That machine's libraries are built
// for another C library, and loading one would crash.
#include <nss.h>

#include <initializer_list>

namespace {

// These sources are part of glibc itself. Others in nsswitch.conf, such as sss or systemd, are libraries.
[[gnu::constructor]] void use_built_in_name_services() {
  for (const char* database : {"passwd", "group", "initgroups"}) __nss_configure_lookup(database, "files");
  __nss_configure_lookup("hosts", "files dns");
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the linker's --wrap decides the name
extern "C" void* __wrap_dlopen(const char* /*name*/, int /*flags*/) { return nullptr; }
