// Deletes traces from a backend. Finding what would go is a step of its own, so that a refusal leaves all as it was.
#pragma once

#include <string>
#include <vector>

#include "elastic/catalog/catalog.h"
#include "elastic/catalog/parts.h"

namespace dio::elastic {

struct Removal {
  std::string name;
  std::vector<std::string> indexes;  // each was made by an export under this name
  std::vector<std::pair<Detail, Part>> parts;
};

// `force` accepts a trace that is being shipped, and an entry that is missing, unreadable or that of another trace.
// An index that no export made is always refused.
Result<Removal> plan_removal(bulk::Client& client, const std::string& name, bool force);
// The entry goes last, so that a removal that is cut short can be run again.
Result<> remove_trace(bulk::Client& client, const Removal& removal);

// Those whose own retention has run out. It goes on after one that cannot be deleted, and returns the first error.
Result<> remove_expired_traces(bulk::Client& client, const std::string& except);

}  // namespace dio::elastic
