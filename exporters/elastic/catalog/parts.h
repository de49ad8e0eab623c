// A trace in parts. dio-events-NAME and dio-rollups-NAME are then aliases of a pair of indexes for each part: first
// maybe a pair that small traces share, and then pairs of its own. Each alias's filter describes its part, so adding or
// dropping one is a single step on the server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dio/bulk.h"
#include "elastic/catalog/trace_index.h"

namespace dio::elastic {

// A shared index then holds no more than a part of the default size.
inline constexpr uint64_t kMaxSharedEvents = 200'000;
inline constexpr size_t kMaxSharedTraces = 500;

// It holds the documents of the trace's blocks from `first_block` to the next part's.
struct Part {
  std::string suffix;  // what index_name takes in place of a trace's name
  uint64_t first_block = 0;
  uint64_t events_before = 0;
  int64_t first_ns = 0;
  // The next part begins at the first block that reaches either. Every export of the trace then agrees on where a
  // document belongs, so one that is sent again is not stored twice.
  uint64_t until_events = INT64_MAX;
  int64_t until_ns = INT64_MAX;

  bool is_shared() const;
};

struct Layout {
  IndexOwner owner;
  std::vector<Part> parts;  // in order; none if the name is not such an alias
};

// The errors of all these have the codes of check_response.
Result<Layout> read_layout(bulk::Client& client, const std::string& name, Detail holds);

// These choose the suffix. A `watched` index refreshes every second.
Result<> add_shared_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Part part);
Result<> add_own_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Part part, bool watched);

// Makes one index of a part, or its alias, if that is missing.
Result<> restore_part(bulk::Client& client, const std::string& name, const IndexOwner& owner, Detail holds,
                      const Part& part, bool watched);

// Where the name has documents and no alias, as from an export that went on after its trace was deleted.
Result<std::vector<Part>> find_strays(bulk::Client& client, const std::string& name, Detail holds);
// Those that it holds, or that its rollups sum up.
Result<uint64_t> count_events(bulk::Client& client, const std::string& name, Detail holds, const Part& part);

// Deletes its documents. A shared index goes with its last trace, unless new ones are still put into it.
Result<> drop_part(bulk::Client& client, const std::string& name, Detail holds, const Part& part);

// What stands for the trace's id in its documents' ids, since it can be in a shared index under two names.
std::string id_in_parts(std::string_view trace_id, std::string_view name);

}  // namespace dio::elastic
