// How a backend indexes each field of the event and rollup documents.
#pragma once

#include <string>

namespace dio::elastic {

// The JSON object for a mapping's "properties". The arguments' fields come from the table of parameters.
std::string event_properties();
std::string rollup_properties();

}  // namespace dio::elastic
