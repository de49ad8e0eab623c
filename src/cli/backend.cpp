#include "cli/backend.h"

#include "cli/console.h"

namespace dio::cli {

OptionGroup backend_options() {
  return {
      "Elasticsearch or OpenSearch",
      {
          {"es", 0, "URL", "the backend, such as http://localhost:9200; repeat it for more nodes of one cluster", true},
      }};
}

Result<bulk::Options> read_backend(const Settings& settings) {
  if (!settings.has("es"))
    return Error{.context = "no backend was named", .hint = "add --es URL, such as --es http://localhost:9200"};
  // Opening connects to nothing. It is done here so that a bad URL is blamed on the place that it came from.
  const auto checked = bulk::Client::open({.urls = settings.list("es"), .transport = bulk::Transport::kCurl});
  if (!checked) return settings.blame("es", checked.error());
  return bulk::Options{.urls = settings.list("es"), .on_notice = [](const Error& notice) { say(notice); }};
}

}  // namespace dio::cli
