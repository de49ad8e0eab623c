#include "elastic/query/samples.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "elastic/catalog/names.h"
#include "elastic/query/filters.h"
#include "model/sample_fields.h"

namespace dio::elastic {
namespace {

constexpr size_t kPageSamples = 2000;

// Nothing for one of a kind that this release does not know.
std::optional<Sample> read_sample(simdjson::simdjson_result<simdjson::dom::element> document) {
  const auto text_of = [](auto value) {
    return value.is_string() ? value.get_string().value_unsafe() : std::string_view();
  };
  const auto fields = document["dio"]["sample"];
  const auto* kind = std::ranges::find(kSampleKindNames, text_of(fields["kind"]));
  const auto time_ns = parse_timestamp(text_of(document["@timestamp"]));
  if (kind == kSampleKindNames.end() || !time_ns) return std::nullopt;
  Sample sample{.kind = static_cast<Sample::Kind>(kind - kSampleKindNames.begin()), .time_ns = *time_ns};
  for (const SampleField& field : kSampleFields) {
    const auto value = fields[field.name];
    if (field.text != nullptr) sample.*field.text = unescape_name(text_of(value)).value_or("");
    if (field.text == nullptr && value.is_uint64()) sample.*field.number = value.get_uint64().value_unsafe();
  }
  return sample;
}

}  // namespace

Result<> read_samples(JsonClient& server, const std::string& trace, const Json& filter,
                      const std::function<Result<>(std::span<const Sample>)>& visit) {
  const Json order{{"dio.sample.order", {{"unmapped_type", "long"}}}};
  for (int64_t last = -1;;) {
    const Json search{{"size", kPageSamples},
                      {"track_total_hits", false},
                      {"search_after", Json::array({last})},
                      {"query", all_of({has_field("dio.sample.order"), filter})},
                      {"sort", Json::array({order})}};
    DIO_ASSIGN(const auto hits, server.search(rollups_index(trace), search.str()));
    if (!hits) return {};
    std::vector<Sample> samples;
    for (const simdjson::dom::element hit : *hits) {
      const int64_t before = last;
      if (hit["sort"].at(0).get(last) != simdjson::SUCCESS || last <= before) return server.strange_reply();
      if (auto sample = read_sample(hit["_source"])) samples.push_back(*std::move(sample));
    }
    DIO_TRY(visit(samples));
    if (hits->size() < kPageSamples) return {};
  }
}

}  // namespace dio::elastic
