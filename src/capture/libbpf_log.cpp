#include "capture/libbpf_log.h"

#include <bpf/libbpf.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/text.h"

namespace dio::capture {
namespace {

// libbpf has one callback for the whole process, and passes it no context.
thread_local std::string* collected = nullptr;

int collect(libbpf_print_level level, const char* format, va_list arguments) {
  char* line = nullptr;
  if (level != LIBBPF_WARN || collected == nullptr || vasprintf(&line, format, arguments) < 0) return 0;
  *collected += line;
  free(line);
  return 0;
}

}  // namespace

LibbpfLog::LibbpfLog() {
  collected = &text_;
  libbpf_set_print(collect);
}

LibbpfLog::~LibbpfLog() { collected = nullptr; }

std::string LibbpfLog::tail() const {
  constexpr size_t kLines = 16;
  constexpr size_t kColumns = 200;
  const auto lines = split(trim(text_), '\n');
  std::string tail;
  for (const std::string_view line : std::span(lines).last(std::min(kLines, lines.size()))) {
    tail += tail.empty() ? "    " : "\n    ";
    tail += line.substr(0, kColumns);
  }
  return tail;
}

}  // namespace dio::capture
