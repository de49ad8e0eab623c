#include "model/stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/escape.h"

namespace dio {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string_view name_of_module(std::string_view module) { return module.substr(module.rfind('/') + 1); }

bool is_jvm(const Frame& frame) {
  return starts_with_any(name_of_module(frame.module),
                         {"libjvm.", "libjava.", "libnio.", "libnet.", "libzip.", "libjli.", "libjimage."});
}

bool is_node(const Frame& frame) {
  const std::string_view name = name_of_module(frame.module);
  return name == "node" || starts_with_any(name, {"nodejs", "libnode."});
}

bool is_python(const Frame& frame) {
  return starts_with_any(name_of_module(frame.module), {"python3", "libpython3"}) ||
         contains(frame.module, "/lib-dynload/");
}

// Perf maps have "void java.io.File.delete()", "JS:*write node:fs:12:3" and "py::open:/usr/lib/python3.12/os.py".
bool is_runtime_jit_code(std::string_view function) {
  if (function.starts_with("py::"))
    return contains(function, ":<frozen ") || (contains(function, "/lib/python3") && !contains(function, "-packages/"));
  if (contains(function, " node:") || starts_with_any(function, {"Builtin:", "BytecodeHandler:", "Stub:", "Handler:"}))
    return true;
  if (function.empty() || function == "Interpreter" || function.starts_with("StubRoutines")) return true;
  const std::string_view method = function.substr(0, function.find('('));
  return starts_with_any(method.substr(method.rfind(' ') + 1), {"java.", "jdk.", "sun."});
}

bool is_go_library(const Frame& frame) {
  if (!frame.file.ends_with(".go") && !frame.file.ends_with(".s")) return false;
  return starts_with_any(frame.function,
                         {"runtime.", "runtime/", "syscall.", "internal/", "os.", "os/", "io.", "io/", "bufio.", "fmt.",
                          "log.", "log/", "net.", "path/", "sync.", "encoding/", "compress/", "golang.org/x/sys/"});
}

// What is linked into a program, or inlined, can be told only by its name or its source.
bool is_linked_library(const Frame& frame) {
  std::string_view function = frame.function;
  function.remove_prefix(std::min(function.find_first_not_of("<&"), function.size()));
  constexpr auto kStaticCalls = std::to_array<std::string_view>(
      {"close",  "fclose", "fdatasync", "fflush", "fgets",        "fopen",  "fprintf", "fputs",  "fread",
       "fstat",  "fsync",  "fwrite",    "lseek",  "new_do_write", "open",   "pread",   "printf", "puts",
       "pwrite", "read",   "rename",    "stat",   "syscall",      "unlink", "write"});
  return starts_with_any(function, {"__", "_IO_", "_start", "std::", "core::", "alloc::"}) ||
         starts_with_any(frame.file, {"/usr/include/", "/rustc/"}) || contains(frame.file, "/include/c++/") ||
         (frame.file.empty() && std::ranges::count(kStaticCalls, function) != 0);
}

}  // namespace

bool is_c_library(std::string_view module) {
  return starts_with_any(name_of_module(module), {"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2.", "ld-musl"});
}

bool is_runtime(const Frame& frame) {
  if (frame.module.empty()) return is_runtime_jit_code(frame.function);
  return is_c_library(frame.module) || is_jvm(frame) || is_node(frame) || is_python(frame) ||
         starts_with_any(name_of_module(frame.module),
                         {"libstdc++.", "libc++", "libgcc_s.", "libstd-", "liburing", "libaio.", "libuv."}) ||
         is_go_library(frame) || is_linked_library(frame);
}

const Frame* call_site(const Stack& stack) {
  const auto own = std::ranges::find_if_not(stack.frames, is_runtime);
  return own != stack.frames.end() ? &*own : nullptr;
}

std::string_view missing_runtime_flag(const Stack& stack) {
  if (call_site(stack) != nullptr) return {};
  const auto has = [&](auto test) { return std::ranges::any_of(stack.frames, test); };
  const bool has_unnamed = has([](const Frame& frame) { return frame.module.empty() && frame.function.empty(); });
  const bool has_named = has([](const Frame& frame) { return frame.module.empty() && !frame.function.empty(); });
  if (has(is_jvm) && (has_unnamed || (has_named && stack.truncated))) {
    return "To see Java methods, run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
           "-XX:+DumpPerfMapAtExit.";
  }
  if (has(is_jvm) && has([](const Frame& frame) { return frame.function == "Interpreter"; }))
    return "Interpreted Java methods have no names. To see them too, also run java with -Xcomp.";
  const bool is_interpreted =
      has([](const Frame& frame) { return contains(frame.function, "InterpreterEntryTrampoline"); });
  if (has(is_node) && (has_unnamed || is_interpreted))
    return "To see JavaScript functions, run node with --perf-basic-prof --interpreted-frames-native-stack.";
  if (!has_named && has([](const Frame& frame) { return frame.function == "_PyEval_EvalFrameDefault"; }))
    return "To see Python functions, run Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1.";
  return {};
}

Json frame_json(const Frame& frame) {
  return Json::object().merge({{"function", Json::nonempty(frame.function)},
                               {"module", Json::nonempty(frame.module)},
                               {"file", Json::nonempty(frame.file)},
                               {"line", frame.line != 0 ? Json(frame.line) : Json()},
                               {"address", frame.address != 0 ? Json(fmt::format("{:#x}", frame.address)) : Json()}});
}

Json frames_json(const Stack& stack) { return Json::array(stack.frames, frame_json); }

std::string function_label(const Frame& frame) {
  if (!frame.function.empty()) return std::string(frame.function);
  return fmt::format("[{}]", frame.module.empty() ? "unknown" : name_of_module(frame.module));
}

std::string describe_frame(const Frame& frame) {
  const std::string_view module = name_of_module(frame.module);
  const bool is_address = frame.function.empty() && !module.empty();
  const std::string name = is_address ? fmt::format("{}+{:#x}", module, frame.address) : function_label(frame);
  if (!frame.file.empty()) return fmt::format("{} ({}:{})", name, frame.file, frame.line);
  return is_address || module.empty() ? name : fmt::format("{} ({})", name, module);
}

void append_stack_lines(std::string& out, std::string_view lead, const Stack& stack) {
  for (const Frame& frame : stack.frames) {
    append_printable(out += lead, describe_frame(frame));
    out += '\n';
  }
  if (stack.truncated) (out += lead) += "[truncated]\n";
}

}  // namespace dio
