// Checks on what the caller passes in. One bad id or line break would have the server refuse a whole batch.
#pragma once

#include <string>
#include <string_view>

#include "bulk/batch.h"
#include "dio/bulk.h"

namespace dio::bulk {

Result<> check_options(const Options& options);
Result<> check_request(std::string_view method, std::string_view path, std::string_view content_type);

class DocumentChecker {
 public:
  explicit DocumentChecker(size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  // The result may point into the checker, until its next use.
  Result<Document> check(std::string_view index, std::string_view id, std::string_view source);

 private:
  size_t memory_bytes_;
  std::string index_;
  std::string id_;
};

}  // namespace dio::bulk
