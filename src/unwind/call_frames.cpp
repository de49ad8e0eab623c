#include "unwind/call_frames.h"

#include <dwarf.h>

namespace dio::unwind {
namespace {

constexpr size_t kMaxCachedRules = 16384;

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_shl: return left << (right & 63);
    case DW_OP_ge: return static_cast<int64_t>(left) >= static_cast<int64_t>(right) ? 1 : 0;
    default: return std::nullopt;
  }
}

// The value that an operation without operands pushes.
std::optional<uint64_t> push(const Dwarf_Op& op, const Registers& registers, uint64_t frame_address) {
  const auto from = [&](uint64_t index, uint64_t offset) {
    return index < registers.size() ? std::optional(registers[index] + offset) : std::nullopt;
  };
  if (op.atom == DW_OP_call_frame_cfa) return frame_address;
  if (op.atom == DW_OP_bregx || op.atom == DW_OP_regx) return from(op.number, op.atom == DW_OP_bregx ? op.number2 : 0);
  if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) return from(op.atom - DW_OP_breg0, op.number);
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
  if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
  return std::nullopt;
}

// The operations that compilers, linkers and C libraries use for frames.
std::optional<uint64_t> evaluate(std::span<const Dwarf_Op> expression, const StackCopy& stack,
                                 const Registers& registers, uint64_t frame_address) {
  std::array<uint64_t, 8> values{};
  size_t count = 0;
  for (const Dwarf_Op& op : expression) {
    std::optional<uint64_t> value = push(op, registers, frame_address);
    if (!value && count != 0) {
      const uint64_t top = values[--count];
      if (op.atom == DW_OP_plus_uconst) {
        value = top + op.number;
      } else if (op.atom == DW_OP_deref) {
        value = stack.word(top);
      } else if (count != 0) {
        value = combine(op.atom, values[--count], top);
      }
    }
    if (!value || count == values.size()) return std::nullopt;
    values[count++] = *value;
  }
  return count != 0 ? std::optional(values[count - 1]) : std::nullopt;
}

}  // namespace

CallFrames::CallFrames(const ElfFile& elf, std::function<Dwarf_CFI*()> debug_frame)
    : eh_frame_(dwarf_getcfi_elf(elf.get()), dwarf_cfi_end), debug_frame_(std::move(debug_frame)) {}

CallFrames::Rules CallFrames::read_rules(uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(eh_frame_.get(), address, &frame) != 0 &&
      dwarf_cfi_addrframe(debug_frame_(), address, &frame) != 0) {
    return {};
  }
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, free);
  bool is_signal = false;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_info(frame, nullptr, nullptr, &is_signal) < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0) return {};
  Rules rules{.result = Step::outermost, .frame_address = {ops, ops + count}};
  for (size_t index = 0; index < DIO_REGISTERS; ++index) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, static_cast<int>(index), room.data(), &ops, &count) != 0) continue;
    const bool is_unchanged = count == 0 && ops == nullptr;
    if (index == kLinkRegister && (count != 0 || (kHasLinkRegister && is_unchanged)))
      rules.result = is_signal ? Step::interrupted : Step::caller;
    if (count == 0) continue;
    // libdw gives where the value is. This makes it the value.
    Expression& value = rules.saved.emplace_back(index, Expression(ops, ops + count)).second;
    if (value.back().atom == DW_OP_stack_value) {
      value.pop_back();
    } else if (value.back().atom != DW_OP_regx) {
      value.push_back({.atom = DW_OP_deref});
    }
  }
  return rules;
}

Step CallFrames::step(uint64_t address, const StackCopy& stack, Registers& registers) {
  auto known = rules_.find(address);
  if (known == rules_.end()) {
    if (rules_.size() == kMaxCachedRules) rules_.clear();
    known = rules_.emplace(address, read_rules(address)).first;
  }
  const Rules& rules = known->second;
  if (rules.result >= Step::outermost) return rules.result;
  const auto frame_address = evaluate(rules.frame_address, stack, registers, 0);
  if (!frame_address) return Step::failed;
  Registers callers = registers;
  callers[kStackPointer] = *frame_address;
  for (const auto& [index, expression] : rules.saved) {
    const auto value = evaluate(expression, stack, registers, *frame_address);
    if (!value && index == kLinkRegister) return Step::failed;
    callers[index] = value.value_or(0);
  }
  callers[kProgramCounter] = callers[kLinkRegister];
  registers = callers;
  return rules.result;
}

}  // namespace dio::unwind
