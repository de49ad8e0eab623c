// Decodes a long record's registers and texts into an event's arguments, by the roles in the call table.
#pragma once

#include <array>
#include <string>

#include "capture/options.h"
#include "kernel/abi.h"
#include "store/format.h"

namespace dio::capture {

class ArgumentDecoder {
 public:
  explicit ArgumentDecoder(const Privacy& privacy) : privacy_(privacy) {}

  // Sets `event.args`, which last until the next call, and the descriptor if the call made it.
  void decode(const CallSpec& call, const dio_long_record& record, std::array<std::string_view, 2> texts, Event& event);

 private:
  void decode_slot(size_t position, Event& event);
  void decode_fcntl(uint64_t raw, Event& event);
  void decode_request(Event& event);
  void decode_registered(Event& event);
  void decode_details();
  void decode_content();
  void add(Arg id, uint64_t raw);
  void add_text(Arg id, std::string_view text);
  template <class T>
  std::optional<T> extra_as() const;

  Privacy privacy_;
  const CallSpec* call_ = nullptr;
  const dio_long_record* record_ = nullptr;
  std::array<std::string_view, 2> texts_;
  std::array<Argument, store::kMaxEventArguments> arguments_;
  size_t count_ = 0;
  std::string scratch_;
};

// A string that the kernel read, without its NUL.
inline std::string_view without_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace dio::capture
