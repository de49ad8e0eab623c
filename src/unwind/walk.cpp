#include "unwind/walk.h"

#include "model/stacks.h"
#include "unwind/ranges.h"

namespace dio::unwind {
namespace {

// For code without tables, which is mostly a JIT compiler's.
Step follow_frame_pointer(const StackCopy& stack, Registers& registers) {
  const uint64_t frame = registers[kFramePointer];
  const auto callers = stack.word(frame);
  if (!callers || frame < registers[kStackPointer] || frame % kWordBytes != 0) return Step::failed;
  registers[kFramePointer] = *callers;
  return return_through(frame + kWordBytes, stack, registers);
}

// CPython names a function by calling it through a stub that pushes one word. In some releases that is a frame pointer.
Step leave_python_stub(const StackCopy& stack, Registers& registers) {
  if (registers[kFramePointer] == registers[kStackPointer]) return follow_frame_pointer(stack, registers);
  return return_through(registers[kStackPointer] + kWordBytes, stack, registers);
}

// A signal's handler returns into the vDSO, which on arm64 has no rules for that.
bool is_signal_frame(const StackCopy& stack, const Registers& registers) {
  const auto magic = stack.word(registers[kStackPointer] + DIO_SIGNAL_MAGIC_AT);
  return DIO_SIGNAL_MAGIC_AT != 0 && magic && static_cast<uint32_t>(*magic) == DIO_SIGNAL_MAGIC;
}

Step leave_signal_frame(const StackCopy& stack, Registers& registers) {
  registers = load<Registers>(stack.bytes, registers[kStackPointer] + DIO_SIGNAL_REGISTERS_AT - stack.address);
  return Step::interrupted;
}

// With a link register, the saved frame pointer can lie anywhere in its frame, so following it loses the stack pointer
// that the rules need. Such an ABI keeps the chain of frame pointers whole, and the rules only say where it ends.
Step step_without_stack_pointer(Binary& binary, uint64_t address, const StackCopy& stack, Registers registers) {
  return binary.step(address, stack, registers) == Step::outermost ? Step::outermost : Step::unknown;
}

}  // namespace

void walk_stack(const StackCopy& stack, Registers registers, const std::vector<Mapping>& mappings,
                const std::function<Binary*(uint64_t)>& binary_of, Walk& walk) {
  walk.places.clear();
  // A register that only looks like a frame pointer leads to stale frames. So those that follow a guess are kept only
  // if they hold together, up to the thread's start or as far as there is room.
  std::optional<size_t> certain;
  Binary* callee = nullptr;
  uint64_t callee_address = 0;
  Step step = Step::interrupted;
  while (step < Step::outermost && walk.places.size() < kMaxStackFrames) {
    // A return address can be the start of the next line, or of the next function.
    const uint64_t pc = registers[kProgramCounter] - (step == Step::caller ? 1 : 0);
    const uint64_t sp = registers[kStackPointer];
    const Mapping* mapping = range_at(mappings, pc);
    const Place place =
        mapping != nullptr ? Place{mapping->binary, pc - mapping->start + mapping->offset} : Place{0, pc};
    walk.places.push_back(place);
    Binary* binary = mapping != nullptr ? binary_of(place.binary) : nullptr;
    const auto address = binary != nullptr ? binary->address_of(place.offset) : std::nullopt;
    if (!address) {
      step = Step::unknown;
    } else if (kHasLinkRegister && certain) {
      step = step_without_stack_pointer(*binary, *address, stack, registers);
    } else {
      step = binary->step(*address, stack, registers);
    }
    if (mapping == nullptr && callee != nullptr && is_signal_frame(stack, registers)) {
      step = leave_signal_frame(stack, registers);
    } else if (mapping == nullptr && callee != nullptr && callee->runs_python(callee_address)) {
      step = leave_python_stub(stack, registers);
    } else if (step == Step::unknown && stack.initial_sp - sp <= 2 * kWordBytes) {
      step = Step::outermost;  // the dynamic linker's entry has no rules
    } else if (step == Step::unknown) {
      certain = certain.value_or(walk.places.size());
      step = follow_frame_pointer(stack, registers);
    }
    registers[kProgramCounter] &= DIO_CODE_ADDRESS_MASK;
    if (kHasLinkRegister && step == Step::caller) registers[kLinkRegister] = 0;  // the call overwrote it
    if (step == Step::caller && registers[kStackPointer] < sp) step = Step::failed;
    if (step == Step::caller && registers[kProgramCounter] == 0) step = Step::failed;
    callee = address ? binary : nullptr;
    callee_address = address.value_or(0);
  }
  walk.truncated = step != Step::outermost;
  constexpr size_t kNearTheEnd = 4096;
  const bool ran_out = step < Step::outermost ||
                       (stack.bytes.size() == DIO_STACK_BYTES && !stack.holds(registers[kStackPointer] + kNearTheEnd));
  if (walk.truncated && certain && !ran_out) walk.places.resize(*certain);
}

}  // namespace dio::unwind
