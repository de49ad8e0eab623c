// What a server's answer means for the documents, and how to say it to a user.
#pragma once

#include <cstdint>
#include <string>

#include "bulk/answers.h"
#include "bulk/http/login.h"

namespace dio::bulk {

// The first three settle a document. The rest are in order of gravity.
enum class Verdict : uint8_t {
  kCreated,
  kExisted,
  kRejected,  // the document's own fault
  kRetry,
  kDenied,   // the login's fault
  kRefused,  // neither waiting nor skipping a document would help
};

Verdict judge_item(const Answer& answer);
// For a request that failed as a whole: kRetry, kDenied or kRefused.
Verdict judge_request(const Answer& answer);

Error to_error(const Answer& answer, std::string context, const Login& login);

}  // namespace dio::bulk
