// Reads event documents back into events: the inverse of JsonEncoder.
#pragma once

#include <simdjson.h>

#include <bitset>
#include <deque>
#include <string>
#include <vector>

#include "base/hash_map.h"
#include "dio/result.h"
#include "model/fields.h"

namespace dio {

// For one thread at a time. It passes over fields that follow from others, those that belong to the trace, and those
// that something else has added, such as an ingest pipeline.
class JsonDecoder {
 public:
  // Far more than the kernel hands over for one call, and little enough for any block of a trace file.
  static constexpr size_t kMaxTextBytes = size_t{1} << 20;

  JsonDecoder();

  // The event and all that it points to last until the next call. An error names the field that is wrong.
  Result<Event> decode(simdjson::dom::element document);

 private:
  Result<> read_object(simdjson::dom::object object);
  Result<> read_member(std::string_view key, simdjson::dom::element value);
  bool read_field(const EventField& field, simdjson::dom::element value);
  bool read_argument(const Parameter& about, simdjson::dom::element value);
  bool read_frame(simdjson::dom::element value);
  std::string_view keep(std::string text);

  HashMap<std::string, const EventField*> fields_;  // by dotted name; null for an object
  std::string name_;                                // of the member that is being read
  EventParts parts_;
  std::bitset<kEventFields.size()> seen_;
  std::vector<Argument> arguments_;
  std::vector<Frame> frames_;
  std::deque<std::string> texts_;
  size_t text_bytes_ = 0;
};

}  // namespace dio
