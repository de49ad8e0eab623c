// What each route under /api answers, apart from HTTP itself. docs/viewer.md lists them.
#pragma once

#include <span>

#include "base/json.h"
#include "viewer/open_traces.h"

namespace dio::viewer {

struct Reply {
  int status = 200;
  std::string json;
};
Reply refuse(int status, const Error& error);

// Any thread may call these, also at once.
class Routes {
 public:
  struct Route {
    std::string_view path;
    bool is_query;  // its input is a POST's body, and otherwise a GET's parameter `trace`
    Result<Json> (Routes::*answer)(std::string_view input);
  };
  static std::span<const Route> all();
  static const Route* find(std::string_view path);  // may be null

  explicit Routes(TraceProvider& provider) : provider_(provider), open_(provider) {}

  Reply ask(const Route& route, std::string_view input);

 private:
  Result<Json> traces(std::string_view nothing);
  Result<Json> trace(std::string_view parameter);
  Result<Json> report(std::string_view parameter);
  Result<Json> aggregate(std::string_view body);
  Result<Json> events(std::string_view body);
  Result<Json> explain(std::string_view body);
  Result<Json> devices(std::string_view body);
  Result<Json> flame(std::string_view body);
  Result<Json> compare(std::string_view body);
  Result<Json> changes(std::string_view body);

  Result<std::shared_ptr<OpenTrace>> named_by(std::string_view parameter);
  // Makes the selection's times count from the Unix epoch.
  Result<std::shared_ptr<OpenTrace>> open_for(const std::string& name, explore::Selection& selection);

  TraceProvider& provider_;
  OpenTraces open_;
};

}  // namespace dio::viewer
