// A selection of events as a backend's query. It also fits the rollups, for the dimensions that they have.
#pragma once

#include <vector>

#include "analysis/explore/explorer.h"
#include "base/json.h"
#include "elastic/catalog/names.h"

namespace dio::elastic {

using stats::Dimension;
using stats::Figures;
using stats::Metric;

// How a backend holds a dimension.
struct Storage {
  enum class Kind : uint8_t {
    word,
    number,
    derived,  // no document holds it; each of its few values stands for a filter
  };
  // What rollups know of it.
  enum class Rolled : uint8_t { never, always, with_process };

  std::string_view field;
  Kind kind = Kind::word;
  Rolled rolled = Rolled::never;
};
const Storage& storage_of(Dimension dimension);
std::vector<std::string> derived_values(Dimension dimension);

// The fields about one of an event's files.
struct FileFields {
  std::string_view path;
  std::string_view tag;
  std::string_view type;
  std::string_view filesystem;
  std::string_view label;

  // Also for a dimension that is not of a file.
  std::string_view field_of(Dimension dimension) const;
};
inline constexpr FileFields kFirstFile{"file.path", "dio.file_tag", "file.type", "dio.filesystem", "dio.label"};
inline constexpr FileFields kSecondFile{"dio.args.file2.path", "dio.args.file2.tag", "dio.args.file2.type",
                                        "dio.args.file2.filesystem", "dio.args.file2.label"};

std::string wait_field(Detail index, Wait reason);

// Each of these returns one query.
Json all_of(const std::vector<Json>& filters);
Json any_of(const std::vector<Json>& filters);
Json negation(const Json& filter);
Json has_field(std::string_view field);
Json has_term(std::string_view field, const Json& value);
Json between(std::optional<int64_t> from_ns, std::optional<int64_t> to_ns);
// Also some that ended a little before the range, which explore::reaches tells apart.
Json about_overlapping(std::optional<int64_t> from_ns, std::optional<int64_t> to_ns, std::string_view duration);
Json matching(const explore::Condition& condition, const FileFields& file = kFirstFile);
// These are the statistics engine's definitions, in terms of documents.
Json is_timed();
Json has_two_files();
Json is_named_by_label(const FileFields& file);

// A selection, with what it says of a file apart, since a call can have two.
struct Filters {
  std::vector<Json> of_call;
  std::vector<Json> of_first_file;
  std::vector<Json> of_second_file;

  static Result<Filters> of(const explore::Selection& selection);
  void add(const explore::Condition& condition);
  void add_value(Dimension dimension, const std::string& value, uint64_t offset_step);

  bool involve_files() const { return !of_first_file.empty(); }
  Json first_file() const { return all_of(of_first_file); }
  Json second_file() const { return all_of({has_two_files(), all_of(of_second_file)}); }
  // A rollup has one file. A call's second has rollups of its own.
  Json query(Detail index) const;
};

}  // namespace dio::elastic
