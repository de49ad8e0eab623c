// Sends the dashboards to the import API of Kibana or OpenSearch Dashboards.
#pragma once

#include <string>
#include <string_view>

#include "dio/bulk.h"

namespace dio::elastic::dashboards {

// `url` with the products' own port, if it has neither a scheme nor a port.
std::string with_default_port(std::string url);

// Overwrites earlier copies, and returns the overview's address. `tenant` is one of OpenSearch's, or empty.
Result<std::string> install(bulk::Options server, std::string_view tenant);

}  // namespace dio::elastic::dashboards
