// What the frames of a stack mean: which is the program's own, and how one reads.
#pragma once

#include <string>

#include "base/json.h"
#include "dio/event.h"

namespace dio {

inline constexpr uint32_t kMaxStackFrames = 256;

// The C library or the dynamic linker, by the binary's path.
bool is_c_library(std::string_view module);

// Whether it is in the C library, or in a language's runtime or standard library.
bool is_runtime(const Frame& frame);
// The innermost frame that is not. May be null.
const Frame* call_site(const Stack& stack);

// What to change so that the stack would name the program's own code, if that is known. A whole sentence.
std::string_view missing_runtime_flag(const Stack& stack);

// As in `dio.stack`.
Json frame_json(const Frame& frame);
Json frames_json(const Stack& stack);

// These give raw bytes, for the caller to escape.
std::string function_label(const Frame& frame);  // its function, or "[libfoo.so]", or "[unknown]"
std::string describe_frame(const Frame& frame);  // "flush (/src/log.c:12)", "flush (libfoo.so)", "libfoo.so+0x1a2b"

// A printable line for each frame, after `lead`, and one if the stack is truncated.
void append_stack_lines(std::string& out, std::string_view lead, const Stack& stack);

}  // namespace dio
