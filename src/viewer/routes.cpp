#include "viewer/routes.h"

#include <cerrno>

#include "base/errors.h"
#include "base/escape.h"
#include "viewer/answers.h"
#include "viewer/query.h"

namespace dio::viewer {

Reply refuse(int status, const Error& error) {
  return {status, Json{{"error", line_json(error.message())}, {"hint", line_json(error.hint)}}.str()};
}

std::span<const Routes::Route> Routes::all() {
  static constexpr auto kRoutes = std::to_array<Route>({
      {"/api/traces", false, &Routes::traces},
      {"/api/trace", false, &Routes::trace},
      {"/api/report", false, &Routes::report},
      {"/api/aggregate", true, &Routes::aggregate},
      {"/api/events", true, &Routes::events},
      {"/api/explain", true, &Routes::explain},
      {"/api/devices", true, &Routes::devices},
      {"/api/flame", true, &Routes::flame},
      {"/api/compare", true, &Routes::compare},
      {"/api/changes", true, &Routes::changes},
  });
  return kRoutes;
}

const Routes::Route* Routes::find(std::string_view path) {
  const auto found = std::ranges::find(all(), path, &Route::path);
  return found != all().end() ? &*found : nullptr;
}

Reply Routes::ask(const Route& route, std::string_view input) {
  const Result<Json> answer = (this->*route.answer)(input);
  if (answer) return {.json = answer->str()};
  const Error& error = answer.error();
  if (error.code == EINVAL) return refuse(400, error);
  if (error.code == kNoSuchTrace) return refuse(404, error);
  if (!provider_.remote()) return refuse(500, error);
  // The backend's own words would name the user.
  if (error.code == EACCES || error.message().find("HTTP 401") != std::string::npos) {
    return refuse(502, {.context = "the backend refuses the viewer's credentials", .hint = error.hint});
  }
  return refuse(502, error);
}

Result<std::shared_ptr<OpenTrace>> Routes::named_by(std::string_view parameter) {
  const auto name = unescape_name(parameter);
  if (name && !name->empty()) return open_.find(*name);
  return explore::refusal("the parameter 'trace' is missing or malformed", kNameATrace);
}

Result<std::shared_ptr<OpenTrace>> Routes::open_for(const std::string& name, explore::Selection& selection) {
  DIO_ASSIGN(auto opened, open_.find(name));
  DIO_TRY(add_origin(selection, opened->origin_ns));
  return opened;
}

Result<Json> Routes::traces(std::string_view /*nothing*/) {
  DIO_ASSIGN(const auto listed, provider_.list());
  open_.forget_all_but(listed);
  const auto listing_json = [](const TraceListing& each) -> Json {
    return {{"name", Json::nonempty(each.name)},
            {"host", Json::nonempty(each.host)},
            {"start", Json::timestamp(each.start_ns)},
            {"end", Json::timestamp(each.end_ns)},
            {"events", each.events},
            {"newer", Json::nonempty(each.newer)}};
  };
  return Json{{"remote", provider_.remote()}, {"traces", Json::array(listed, listing_json)}};
}

Result<Json> Routes::trace(std::string_view parameter) {
  DIO_ASSIGN(auto opened, named_by(parameter));
  DIO_ASSIGN(const explore::TraceState state, opened->explorer->state());
  // On a backend, a trace can be deleted and another exported under its name.
  if (state.info.id != opened->info.id) {
    open_.forget(opened->name);
    DIO_ASSIGN(opened, named_by(parameter));
  }
  return state_json(opened->name, state, opened->origin_ns);
}

Result<Json> Routes::report(std::string_view parameter) {
  DIO_ASSIGN(const auto opened, named_by(parameter));
  DIO_ASSIGN(const auto made, opened->report());
  return Json::raw(report_json(*made));
}

Result<Json> Routes::aggregate(std::string_view body) {
  DIO_ASSIGN(auto query, parse_aggregation(body));
  DIO_ASSIGN(const auto opened, open_for(query.trace, query.question.selection));
  DIO_ASSIGN(const explore::Table table, opened->explorer->aggregate(query.question));
  return table_json(table, query.question.bucket_ns, opened->origin_ns);
}

Result<Json> Routes::events(std::string_view body) {
  DIO_ASSIGN(auto query, parse_page(body));
  DIO_ASSIGN(const auto opened, open_for(query.trace, query.question.selection));
  return page_json(*opened->explorer, query.question, opened->info, opened->origin_ns);
}

Result<Json> Routes::explain(std::string_view body) {
  DIO_ASSIGN(const auto query, parse_explanation(body));
  DIO_ASSIGN(const auto opened, open_.find(query.trace));
  DIO_ASSIGN(const Explanation story, dio::explain(*opened->explorer, query.question));
  return story_json(story, opened->info, opened->origin_ns);
}

Result<Json> Routes::devices(std::string_view body) {
  DIO_ASSIGN(auto query, parse_devices(body));
  DIO_ASSIGN(const auto opened, open_for(query.trace, query.question.selection));
  DIO_ASSIGN(const auto series, explore::device_series(*opened->explorer, query.question));
  return devices_json(series, query.question, opened->origin_ns);
}

Result<Json> Routes::flame(std::string_view body) {
  DIO_ASSIGN(const auto query, parse_flame(body));
  const auto profile_of = [&](const std::string& name) -> Result<Profile> {
    explore::Selection selection = query.question.selection;
    DIO_ASSIGN(const auto opened, open_for(name, selection));
    return make_profile(*opened->explorer, selection, query.question.measure);
  };
  DIO_ASSIGN(const Profile profile, profile_of(query.trace));
  if (query.other_trace.empty()) return flame_json(profile, nullptr);
  DIO_ASSIGN(const Profile after, profile_of(query.other_trace));
  return flame_json(after, &profile);
}

Result<Json> Routes::compare(std::string_view body) {
  DIO_ASSIGN(const auto query, parse_comparison(body));
  std::array selections{query.question.selection, query.question.selection};
  DIO_ASSIGN(const auto before, open_for(query.trace, selections[0]));
  DIO_ASSIGN(const auto after, open_for(query.other_trace, selections[1]));
  DIO_ASSIGN(const Comparison comparison, dio::compare({*before->explorer, selections[0]},
                                                       {*after->explorer, selections[1]}, query.question.group[0]));
  return comparison_json(comparison, query.question.limit);
}

Result<Json> Routes::changes(std::string_view body) {
  DIO_ASSIGN(const auto names, parse_pair(body));
  std::array<std::shared_ptr<const Report>, 2> reports;
  for (size_t side = 0; side < reports.size(); ++side) {
    DIO_ASSIGN(const auto opened, open_.find(names[side]));
    DIO_ASSIGN(reports[side], opened->report());
  }
  return Json{{"events", reports[0]->events + reports[1]->events},
              {"findings", Json::array(match_findings(*reports[0], *reports[1], true), finding_change_json)}};
}

}  // namespace dio::viewer
