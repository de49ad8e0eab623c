// The two ways in which saved objects nest JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/escape.h"
#include "base/text.h"

namespace dio::elastic::dashboards {

// Most of an object's attributes are JSON inside a string.
inline std::string quote(std::string_view text) {
  std::string json;
  append_json_text(json, text);
  return json;
}

inline std::string array_of(const std::vector<std::string>& items) { return "[" + join(items, ",") + "]"; }

}  // namespace dio::elastic::dashboards
