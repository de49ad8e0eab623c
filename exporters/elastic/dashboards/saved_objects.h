// The dashboards and all that they refer to, as the saved objects that Kibana and OpenSearch Dashboards import.
#pragma once

#include <map>
#include <string>

namespace dio::elastic::dashboards {

inline constexpr const char* kOverviewId = "dio-overview";

// The ids that a server gave to dashboards in place of ours.
using NewIds = std::map<std::string, std::string>;

// One object on each line. `new_ids` changes only the links between the dashboards.
std::string saved_objects(const NewIds& new_ids = {});

}  // namespace dio::elastic::dashboards
