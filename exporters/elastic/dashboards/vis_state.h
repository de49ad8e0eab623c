// A visualization's `visState`: its type, aggregations and looks, in the form of Kibana 7.10, where the products
// forked.
#pragma once

#include <string>
#include <string_view>

#include "elastic/dashboards/definitions.h"

namespace dio::elastic::dashboards {

// Of any panel but a list, which is a saved search.
std::string chart_state(const Panel& panel);
std::string markdown_state(std::string_view title, std::string_view markdown);
// Lists of traces and hosts. They take their values from the references control_0_index_pattern and control_1_...
std::string picker_state(std::string_view title);

}  // namespace dio::elastic::dashboards
