#include "support/checks.h"

#include <cstdlib>

namespace dio::test {

bool in_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && *value != '\0';
}

}  // namespace dio::test
