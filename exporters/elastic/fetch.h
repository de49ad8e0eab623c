// Reads a trace's events from a backend into a trace file, with the sequence numbers that they had.
#pragma once

#include <functional>

#include "elastic/catalogue.h"
#include "store/writer.h"

namespace dio::elastic {

struct FetchOptions {
  std::string name;
  store::WriterOptions output;
  std::function<void(uint64_t events, uint64_t expected)> on_progress;  // after each page
};

struct Fetched {
  CatalogueEntry entry;
  uint64_t events = 0;
  uint64_t missing = 0;  // events that the export should hold, and the index lacks
  Losses lost;           // as the file counts them
};

// The file is marked as ended only if the trace had ended and nothing is missing. Its filter is the recording's, then
// the export's. Memory holds one page of documents and one block. After an error, the file has what came before.
Result<Fetched> fetch_trace(bulk::Client& client, const FetchOptions& options);

}  // namespace dio::elastic
