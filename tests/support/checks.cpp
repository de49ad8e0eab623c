#include "support/checks.h"

#include <algorithm>
#include <cstdlib>

#include "base/fd.h"
#include "base/text.h"

namespace dio::test {

bool in_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && *value != '\0';
}

bool in_guest() {
  const auto boot = read_file("/proc/cmdline");
  return boot && std::ranges::count(split(trim(*boot), ' '), "dio.guest") != 0;
}

}  // namespace dio::test
