// What the tracer and the unwinder say to each other, over a stream socket. Payloads are the numbers and texts of
// store/bytes.h. The tracer asks, and until the unwinder answers, the unwinder may ask back.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "base/fd.h"

namespace dio::unwind {

enum class Topic : uint32_t {
  // From the tracer. A binary is known by a number, from 1.
  unwind,  // a count of spaces, each with its key and a count of Mappings; then each struct dio_stack_record as a text
  locate,  // for each place: a binary, an offset in its file, and whether to look for source lines
  forget,  // a binary; it has no answer
  // From the unwinder.
  binary,      // a binary, to be answered with its descriptor
  debug_file,  // a binary, a build id in hexadecimal and a file name, to be answered with a descriptor
  parsing,     // a binary, which is to blame if the unwinder dies now; it has no answer
  // To `unwind`: for each stack, a text that holds whether it is truncated, and then Places.
  // To `locate`: for each place, a text that holds its address in the binary, and each frame's function, file and line.
  answer,
};

// An executable part of a file in a process.
struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  uint64_t binary = 0;
};

// An instruction of a frame.
struct Place {
  uint64_t binary = 0;  // 0 outside any, as in JIT-compiled code
  uint64_t offset = 0;  // in its file, or else the address

  bool operator==(const Place&) const = default;
  friend size_t hash_value(const Place& place) { return place.binary + place.offset; }
};

struct Message {
  Topic topic{};
  std::string payload;
  Fd file;
};

class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // Both are false once the other end has gone, or has sent something malformed.
  bool send(Topic topic, std::initializer_list<std::string_view> pieces, int file = -1) const;
  bool receive(Message& into) const;

  // Any thread may call this, to end a wait.
  void shut_down() const;

 private:
  Fd socket_;
};

std::string encode_numbers(std::initializer_list<uint64_t> numbers);

}  // namespace dio::unwind
