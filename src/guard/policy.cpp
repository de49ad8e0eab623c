#include "guard/policy.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/text.h"
#include "model/calls.h"
#include "model/uring_constants.h"

namespace dio::guard {
namespace {

// The rest would tie a ring to the tracer, which makes it. An SQPOLL thread runs requests with its maker's
// credentials, memory and descriptors; NO_MMAP, ATTACH_WQ and REGISTERED_FD_ONLY mean the maker's addresses and
// descriptors; SINGLE_ISSUER and DEFER_TASKRUN bind a ring to the task that enables it. R_DISABLED is left out because
// the kernel lets every register operation through until a ring is enabled.
constexpr auto kSafeSetupFlags =
    std::to_array<std::string_view>({"iopoll", "cqsize", "clamp", "submit_all", "coop_taskrun", "taskrun_flag",
                                     "sqe128", "cqe32", "no_sqarray", "hybrid_iopoll", "cqe_mixed", "sqe_mixed"});

std::vector<Word> opcode_words() {
  std::vector<Word> words;
  for (const CallSpec& call : calls()) {
    if (call.source != Source::io_uring || call.opcode < 0) continue;
    std::string upper(call.name);
    for (char& letter : upper) letter = static_cast<char>(std::toupper(letter));
    words.push_back({std::string(call.name), "IORING_OP_" + upper, static_cast<size_t>(call.opcode)});
  }
  return words;
}

std::vector<Word> words_of(Constants constants, std::string_view prefix, bool are_flags) {
  std::vector<Word> words;
  for (const Constant& constant : constants) {
    words.push_back({to_lower(constant.name.substr(prefix.size())), std::string(constant.name),
                     are_flags ? static_cast<size_t>(std::countr_zero(constant.value)) : constant.value});
  }
  return words;
}

}  // namespace

const Vocabulary& vocabulary(Kind kind) {
  static const std::array<Vocabulary, kKinds.size()> kVocabularies = {{
      {"opcode", "", opcode_words()},
      {"request flag", "-flags", words_of(kRequestFlags, "IOSQE_", true)},
      {"register operation", "-register", words_of(kRegisterOperations, "IORING_", false)},
      {"set-up flag", "-setup", words_of(kSetupFlags, "IORING_SETUP_", true)},
  }};
  return kVocabularies[kind];
}

Set on_offer(Kind kind) {
  Set offered;
  for (const Word& word : vocabulary(kind).words)
    offered[word.member] = kind != kSetupFlag || std::ranges::count(kSafeSetupFlags, word.name) != 0;
  return offered;
}

}  // namespace dio::guard
