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
  return bulk::Options{.urls = settings.list("es"), .on_notice = [](const Error& notice) { say(notice); }};
}

}  // namespace dio::cli
