#include "cli/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/secrets.h"
#include "cli/options/arguments.h"
#include "cli/options/backend.h"

namespace dio::cli {

void occupy_closed_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);  // which takes the lowest free number
  }
}

void withhold_credentials(const Settings& settings) {
  forget_secret_variables();
  // sudo puts the tracer's whole command line there.
  if (const char* line = std::getenv("SUDO_COMMAND"))
    setenv("SUDO_COMMAND", capture::mask_secrets({line})[0].c_str(), 1);
  for (const char* option : {"es-password-file", "es-api-key-file", "es-key", "config"}) {
    const std::string path = settings.text(option);
    if (!path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/")) continue;
    const auto fd = parse_integer<int>(std::string_view(path).substr(path.rfind('/') + 1));
    if (fd && *fd > STDERR_FILENO) fcntl(*fd, F_SETFD, FD_CLOEXEC);
  }
}

}  // namespace dio::cli
