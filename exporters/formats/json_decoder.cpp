#include "formats/json_decoder.h"

#include <fmt/core.h>

#include "base/errors.h"
#include "base/escape.h"
#include "base/units.h"
#include "model/calls.h"

namespace dio {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

std::string quoted(std::string_view text) { return "'" + printable(text.substr(0, 64)) + "'"; }

Error malformed(std::string_view field) {
  return {.context = fmt::format("its field {} is missing or malformed", field)};
}

Error unknown(std::string_view what) {
  return {.context = fmt::format("this release does not know {}", what), .hint = "a newer dio-trace may"};
}

Result<const Call*> read_call(element document) {
  std::string_view action;
  std::string_view source;
  if (document["event"]["action"].get(action) != SUCCESS) return malformed("event.action");
  if (document["dio"]["source"].get(source) != SUCCESS) return malformed("dio.source");
  const Call* call = find_call(action, parse_source(source).value_or(Source::unknown));
  if (call == nullptr) return unknown(fmt::format("the call {} from {}", quoted(action), quoted(source)));
  return call;
}

}  // namespace

JsonDecoder::JsonDecoder() {
  for (const EventField& field : kEventFields) {
    if (field.access.set != nullptr || field.access.argument || field.type == FieldType::frames)
      fields_.emplace(field.name, &field);
    for (size_t dot = 0; (dot = field.name.find('.', dot + 1)) != std::string_view::npos;)
      fields_.emplace(field.name.substr(0, dot), nullptr);
  }
}

std::string_view JsonDecoder::keep(std::string text) {
  text_bytes_ += text.size();
  return texts_.emplace_back(std::move(text));
}

bool JsonDecoder::read_argument(const Parameter& about, element value) {
  Argument argument{.id = about.id};
  std::string text;
  const auto read_word = [&](element word) {
    std::string_view written;
    if (word.get(written) != SUCCESS) return false;
    if (about.holds_text()) {
      const auto name = unescape_name(written);
      text.append(name.value_or("")).append(about.kind == ValueKind::text_list ? 1 : 0, '\0');
      return name.has_value();
    }
    const auto number = parse_value(about, written);
    argument.number |= number.value_or(0);
    return number.has_value();
  };
  if (about.kind == ValueKind::integer) {
    if (!value.is_int64()) return false;
    argument.number = static_cast<uint64_t>(value.get_int64().value_unsafe());
  } else if (about.kind == ValueKind::boolean) {
    if (!value.is_bool() || !value.get_bool().value_unsafe()) return value.is_bool();
    argument.number = 1;
  } else if (about.kind == ValueKind::flags || about.kind == ValueKind::text_list) {
    simdjson::dom::array words;
    if (value.get(words) != SUCCESS || !std::all_of(words.begin(), words.end(), read_word)) return false;
  } else if (!read_word(value)) {
    return false;
  }
  if (about.holds_text()) argument.text = keep(std::move(text));
  arguments_.push_back(argument);
  return true;
}

bool JsonDecoder::read_frame(element value) {
  simdjson::dom::object members;
  if (value.get(members) != SUCCESS) return false;
  Frame& frame = frames_.emplace_back();
  return std::all_of(members.begin(), members.end(), [&](const auto& member) {
    if (member.key == "line") {
      uint64_t line = 0;
      return member.value.get(line) == SUCCESS && field_access::assign(frame.line, {.number = line});
    }
    std::string_view text;
    const auto name = member.value.get(text) == SUCCESS ? unescape_name(text) : std::nullopt;
    if (!name) return false;
    if (member.key == "function") frame.function = keep(*name);
    if (member.key == "module") frame.module = keep(*name);
    if (member.key == "file") frame.file = keep(*name);
    if (member.key != "address") return true;
    frame.address = text.starts_with("0x") ? parse_integer<uint64_t>(text.substr(2), 16).value_or(0) : 0;
    return frame.address != 0;
  });
}

bool JsonDecoder::read_field(const EventField& field, element value) {
  if (field.type == FieldType::frames) {
    simdjson::dom::array frames;
    return value.get(frames) == SUCCESS && frames.size() <= kMaxStackFrames &&
           std::all_of(frames.begin(), frames.end(), [&](element frame) { return read_frame(frame); });
  }
  if (field.access.argument) return read_argument(parameter(*field.access.argument), value);
  std::string_view text;
  std::optional<uint64_t> number;
  if (field.type == FieldType::count) {
    if (value.is_uint64()) number = value.get_uint64().value_unsafe();
  } else if (field.type == FieldType::integer) {
    if (value.is_int64()) number = value.get_int64().value_unsafe();
  } else if (field.type == FieldType::boolean) {
    if (!value.is_bool() || !value.get_bool().value_unsafe()) return value.is_bool();
    number = 1;
  } else if (value.get(text) != SUCCESS) {
    return false;
  } else if (field.type >= FieldType::word) {
    auto name = unescape_name(text);
    return name && field.access.set(parts_, {.text = keep(*std::move(name))});
  } else {
    number = parse_field_number(field, text);
  }
  return number && field.access.set(parts_, {.number = *number});
}

Result<> JsonDecoder::read_member(std::string_view key, element value) {
  if (const auto known = fields_.find(name_); known != fields_.end()) {
    const EventField* field = known->second;
    if (field == nullptr) return value.is_object() ? read_object(value.get_object().value_unsafe()) : malformed(name_);
    const auto index = static_cast<size_t>(field - kEventFields.data());
    if (seen_[index] || !read_field(*field, value)) return malformed(name_);
    seen_[index] = true;
    return {};
  }
  // Dropping an argument would give a trace that looks whole and is not.
  const std::string_view object = std::string_view(name_).substr(0, name_.size() - key.size());
  if (object != "dio.args." && object != "dio.uring." && object != "dio.guard.") return {};
  for (const Arg id : spec_of(*parts_.event.call).arguments) {
    if (object != "dio.args." || !kIsOtherArgument[static_cast<size_t>(id)] || parameter(id).name != key) continue;
    const bool repeated = std::ranges::find(arguments_, id, &Argument::id) != arguments_.end();
    return !repeated && read_argument(parameter(id), value) ? Result<>() : malformed(name_);
  }
  return unknown(fmt::format("the argument {} in {} for this call", quoted(key), object.substr(0, object.size() - 1)));
}

Result<> JsonDecoder::read_object(simdjson::dom::object object) {
  const size_t prefix = name_.empty() ? 0 : (name_ += '.').size();
  for (const auto [key, value] : object) {
    name_.erase(prefix) += key;
    DIO_TRY(read_member(key, value));
  }
  return {};
}

Result<Event> JsonDecoder::decode(element document) {
  if (!document.is_object()) return Error{.context = "it is not a JSON object"};
  parts_ = {};
  seen_.reset();
  name_.clear();
  arguments_.clear();
  frames_.clear();
  texts_.clear();
  text_bytes_ = 0;

  Event& event = parts_.event;
  DIO_ASSIGN(event.call, read_call(document));
  DIO_TRY(read_object(document.get_object().value_unsafe()));
  static constexpr std::array kRequired = {index_of_field("@timestamp"), index_of_field("process.pid"),
                                           index_of_field("process.thread.id")};
  for (const size_t field : kRequired) {
    if (!seen_[field]) return malformed(kEventFields[field].name);
  }
  if (event.sequence == 0) return malformed("event.sequence");
  if (text_bytes_ > kMaxTextBytes) {
    return Error{.context = fmt::format("its text takes {}, and an event holds at most {}", format_size(text_bytes_),
                                        format_size(kMaxTextBytes))};
  }

  const std::vector<Arg>& order = spec_of(*event.call).arguments;
  for (const Argument& argument : arguments_) {
    if (std::ranges::find(order, argument.id) == order.end())
      return unknown(fmt::format("the argument {} for this call", quoted(argument.name())));
  }
  std::ranges::sort(arguments_, {}, [&](const Argument& argument) { return std::ranges::find(order, argument.id); });
  event.args = arguments_;
  parts_.stack.frames = frames_;
  if (!frames_.empty()) event.stack = &parts_.stack;
  if (!frames_.empty() && event.stack_weight == 0) return malformed("dio.stack_weight");
  event.thread = &parts_.thread;
  event.file = parts_.file != File() ? &parts_.file : nullptr;
  event.file2 = parts_.file2 != File() ? &parts_.file2 : nullptr;
  return event;
}

}  // namespace dio
