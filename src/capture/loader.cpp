#include "capture/loader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <system_error>

#include "base/errors.h"
#include "base/fd.h"
#include "base/text.h"

namespace dio::capture {
namespace {

constexpr size_t kTasksPerRead = 16;

// libbpf has one callback for the whole process, and passes it no context.
thread_local std::string libbpf_warnings;

int collect_warning(libbpf_print_level level, const char* format, va_list arguments) {
  char* line = nullptr;
  if (level != LIBBPF_WARN || vasprintf(&line, format, arguments) < 0) return 0;
  libbpf_warnings += line;
  free(line);
  return 0;
}

// The last lines, which is where the verifier gives its reason.
std::string last_warnings() {
  constexpr size_t kLines = 16;
  constexpr size_t kColumns = 200;
  const auto lines = split(trim(libbpf_warnings), '\n');
  std::string tail;
  for (const std::string_view line : std::span(lines).last(std::min(kLines, lines.size()))) {
    tail += "\n    ";
    tail += line.substr(0, kColumns);
  }
  return tail;
}

}  // namespace

Error kernel_refused(int code, std::string what) {
  std::string hint = "run 'dio-trace check' to see what this machine supports";
  if (code == EPERM)
    hint = "a container or a security policy blocks BPF here; docs/permissions.md lists what tracing needs";
  if (code == EMFILE) hint = "raise the limit on open files, as with ulimit -n 1024";
  if (code == ENOMEM) hint = "free some memory, or lower --buffer";
  return os_error(code, std::move(what), hint);
}

void collect_libbpf_warnings() {
  libbpf_warnings.clear();
  libbpf_set_print(collect_warning);
}

Result<> load_skeleton(bpf_object_skeleton& skeleton) {
  int problem = bpf_object__load_skeleton(&skeleton);
  if (problem == 0) return {};
  // libbpf tries a map again without its BTF, and returns only the second error.
  const std::string warnings = last_warnings();
  if (warnings.find(std::generic_category().message(EMFILE)) != std::string::npos) problem = -EMFILE;
  Error error = kernel_refused(-problem, "the kernel refused dio-trace's BPF programs");
  if (problem != -EPERM && problem != -EMFILE) error.cause += warnings;
  return error;
}

Result<> run_program(const bpf_program* program, uint64_t argument) {
  bpf_test_run_opts options{.sz = sizeof options, .ctx_in = &argument, .ctx_size_in = sizeof argument};
  if (bpf_prog_test_run_opts(bpf_program__fd(program), &options) == 0) return {};
  return kernel_refused(errno, "cannot run a BPF program");
}

Result<> iterate(const bpf_link* iterator, const std::function<void()>& drain) {
  const Fd walk(iterator != nullptr ? bpf_iter_create(bpf_link__fd(iterator)) : -1);
  if (!walk) return kernel_refused(errno, "cannot list the running tasks");
  std::array<char, kTasksPerRead> tasks;
  while (const ssize_t got = read(walk.get(), tasks.data(), tasks.size())) {
    if (got < 0 && errno != EAGAIN && errno != EINTR) return kernel_refused(errno, "cannot list the running tasks");
    drain();
  }
  return {};
}

}  // namespace dio::capture
