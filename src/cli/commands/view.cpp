// dio-trace view: the web viewer, for trace files or a backend.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/environment.h"
#include "base/errors.h"
#include "base/units.h"
#include "cli/options/backend.h"
#include "cli/options/findings.h"
#include "cli/output/console.h"
#include "cli/trace_providers.h"
#include "record/signals.h"
#include "store/user_files.h"
#include "viewer/browser.h"
#include "viewer/server.h"

namespace dio::cli {
namespace {

constexpr size_t kMaxTraces = 16;

// Whether there is a display, and the browser would not run as root in a user's session.
bool can_open_browser() {
  return !(getenv_or("DISPLAY") + getenv_or("WAYLAND_DISPLAY")).empty() && !store::sudo_user();
}

// The viewer changes nothing, so it need not wait for a report or a backend to end.
Result<> exit_on_signal(const std::string& redirect_path) {
  DIO_ASSIGN(auto caught, record::Signals::catch_all({SIGINT, SIGTERM, SIGHUP}));
  std::thread([signals = std::move(caught), redirect_path] {
    for (;;) {
      const auto signal = signals.wait(-1);
      if (signal && signal->asks_to_stop()) break;
    }
    unlink(redirect_path.c_str());
    std::_Exit(0);
  }).detach();
  return {};
}

Result<int> run(const Settings& settings) {
  const auto port = parse_integer<uint16_t>(settings.text("port", "0"));
  if (!port) return settings.invalid("port", "a port", "give a number up to 65535, or 0 for any free port");
  DIO_ASSIGN(const std::string redirect_path, viewer::choose_redirect_path());
  forget_secret_variables();  // the browser inherits the environment
  DIO_TRY(exit_on_signal(redirect_path));
  DIO_ASSIGN(const auto provider, open_provider(settings));
  const auto served = viewer::serve(*provider, *port, [&](const std::string& address) -> Result<> {
    DIO_TRY(print(address + '\n'));
    say("the viewer is at that address until you press Ctrl-C");
    if (settings.is_on("headless") || !can_open_browser()) return {};
    if (const auto opened = viewer::open_browser(address, redirect_path); !opened) say(opened.error());
    return {};
  });
  unlink(redirect_path.c_str());
  return served.error();
}

}  // namespace

Command view_command() {
  return {.name = "view",
          .operands = "[FILE... | NAME... --es URL]",
          .summary = "Explore traces in a web browser.",
          .groups = {{"Serving",
                      {{"port", 0, "N", "listen on this port of 127.0.0.1 (default: any free one)"},
                       {"headless", 0, "", "only print the address, and open no browser"}}},
                     finding_options(),
                     catalog_options(),
                     backend_options()},
          .max_operands = kMaxTraces,
          .run = run};
}

}  // namespace dio::cli
