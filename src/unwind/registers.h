// A frame's registers, and the copy of the stack that they point into. The numbers are DWARF's.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "kernel/abi.h"
#include "store/bytes.h"

namespace dio::unwind {

inline constexpr size_t kFramePointer = DIO_FRAME_POINTER;
inline constexpr size_t kStackPointer = DIO_STACK_POINTER;
inline constexpr size_t kProgramCounter = DIO_PROGRAM_COUNTER;
inline constexpr size_t kLinkRegister = DIO_LINK_REGISTER;
inline constexpr bool kHasLinkRegister = kLinkRegister != kProgramCounter;
inline constexpr uint64_t kWordBytes = 8;

using Registers = std::array<uint64_t, DIO_REGISTERS>;

using store::load;

struct StackCopy {
  uint64_t address = 0;
  std::string_view bytes;
  uint64_t initial_sp = 0;  // of the process

  bool holds(uint64_t at) const { return at - address < bytes.size() && bytes.size() - (at - address) >= kWordBytes; }
  std::optional<uint64_t> word(uint64_t at) const {
    return holds(at) ? std::optional(load<uint64_t>(bytes, at - address)) : std::nullopt;
  }
};

// The result of going from a frame to its caller's.
enum class Step : uint8_t {
  caller,
  interrupted,  // the caller's program counter is where a signal struck, and no return address
  outermost,
  failed,
  unknown,  // there is no rule for the address
};

// For a frame whose return address lies at `slot`, and which changed no other register.
inline Step return_through(uint64_t slot, const StackCopy& stack, Registers& registers) {
  const auto address = stack.word(slot);
  if (!address) return Step::failed;
  registers[kProgramCounter] = *address;
  registers[kStackPointer] = slot + kWordBytes;
  return Step::caller;
}

}  // namespace dio::unwind
