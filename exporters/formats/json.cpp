#include "formats/json.h"

#include "base/digits.h"
#include "base/escape.h"
#include "formats/fragment_cache.h"
#include "model/calls.h"
#include "model/fields.h"

// The walk over the field table is unrolled at compile time, since it is most of an export's work.
// Every member is written with a comma after it, and closing its object takes the last comma back.
namespace dio {
namespace {

constexpr size_t kFields = kEventFields.size();

// The part of a field's name that starts at `prefix`, up to its next dot.
constexpr std::string_view component(size_t field, size_t prefix) {
  const std::string_view rest = kEventFields[field].name.substr(prefix);
  return rest.substr(0, rest.find('.'));
}

constexpr bool is_object(size_t field, size_t prefix) {
  return prefix + component(field, prefix).size() < kEventFields[field].name.size();
}

// Where the member that starts at the field `first` ends.
constexpr size_t end_of_member(size_t first, size_t prefix) {
  const std::string_view object = kEventFields[first].name.substr(0, prefix + component(first, prefix).size() + 1);
  size_t end = first + 1;
  while (is_object(first, prefix) && end < kFields && kEventFields[end].name.starts_with(object)) ++end;
  return end;
}

// Where the members from `first` on end whose fields all have the scope of the first.
constexpr size_t end_of_run(size_t first, size_t limit, size_t prefix) {
  size_t end = first;
  for (size_t field = first; field < limit; ++field) {
    if (kEventFields[field].access.scope != kEventFields[first].access.scope) break;
    if (field + 1 == end_of_member(end, prefix)) end = field + 1;
  }
  return end;
}

// "name": or "name":{
template <size_t Field, size_t Prefix>
void append_key(std::string& out) {
  static constexpr auto kKey = [] {
    std::array<char, component(Field, Prefix).size() + 4> key{'"'};
    std::ranges::copy(std::string_view("\":{"), std::ranges::copy(component(Field, Prefix), &key[1]).out);
    return key;
  }();
  out.append(kKey.data(), kKey.size() - (is_object(Field, Prefix) ? 0 : 1));
}

// An object without members goes altogether.
void close_object(std::string& out, size_t start) {
  if (out.back() == '{') return out.resize(start);
  out.back() = '}';
  out += ',';
}

// Each piece of `text` that `separator` or the end of the text ends.
void append_list(std::string& out, std::string_view text, char separator) {
  out += '[';
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    append_json_name(out, piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    if (!text.empty()) out += ',';
  }
  out += ']';
}

}  // namespace

class JsonEncoder::Writer {
 public:
  explicit Writer(const TraceInfo& info) : info_{.name = info.name, .host = info.host} {}

  void select(const Event& event) {
    event_ = &event;
    fragments_ = cache_.of(event);
  }

  // The fields from `First` up to `End`, whose names share `Prefix` characters.
  template <size_t First, size_t End, size_t Prefix, bool InRun = false>
  void append_members(std::string& out) {
    if constexpr (First < End) {
      constexpr FieldScope kScope = kEventFields[First].access.scope;
      constexpr size_t kRunEnd = InRun || kScope == FieldScope::event ? First : end_of_run(First, End, Prefix);
      if constexpr (kRunEnd == First) {
        append_member<First, Prefix, InRun>(out);
      } else if constexpr (kScope > FieldScope::file) {
        if (!lacks(*event_, kScope)) append_members<First, kRunEnd, Prefix, true>(out);
      } else if (Fragments* fragments = fragments_[static_cast<size_t>(kScope)]) {
        std::string& text = fragments->texts[First];
        if (!fragments->made[First]) append_members<First, kRunEnd, Prefix, true>(text.erase());
        fragments->made[First] = true;
        out += text;
      }
      append_members<std::max(kRunEnd, end_of_member(First, Prefix)), End, Prefix, InRun>(out);
    }
  }

  void append_value_of(std::string& out, const Argument& argument) {
    const Parameter& about = parameter(argument.id);
    switch (about.kind) {
      case ValueKind::integer: return append_number(out, static_cast<int64_t>(argument.number));
      case ValueKind::boolean: return append_value(out, about, argument.number);
      // Kept even when empty: a call given "" differs from one whose argument could not be read.
      case ValueKind::text: return append_json_name(out, argument.text);
      case ValueKind::text_list: return append_list(out, argument.text, '\0');
      case ValueKind::flags:
        append_value(words_.erase(), about, argument.number);
        return append_list(out, words_ == "0" ? std::string_view() : words_, '|');
      default: append_value(out += '"', about, argument.number); out += '"';
    }
  }

 private:
  template <size_t First, size_t Prefix, bool InRun>
  void append_member(std::string& out) {
    constexpr const EventField& kField = kEventFields[First];
    if constexpr (is_object(First, Prefix)) {
      if constexpr (end_of_member(First, Prefix) == First + 1) {
        if (!kField.access.get(info_, *event_).present) return;
      }
      const size_t start = out.size();
      append_key<First, Prefix>(out);
      append_members<First, end_of_member(First, Prefix), Prefix + component(First, Prefix).size() + 1, InRun>(out);
      close_object(out, start);
    } else if constexpr (kField.type == FieldType::other_arguments) {
      append_other_arguments(out);
    } else if (const FieldValue value = kField.access.get(info_, *event_); value.present) {
      append_key<First, Prefix>(out);
      append_field<kField.type>(out, kField, value);
      out += ',';
    }
  }

  template <FieldType Type>
  void append_field(std::string& out, const EventField& field, const FieldValue& value) {
    using enum FieldType;
    if constexpr (Type == count) {
      append_number(out, value.number);
    } else if constexpr (Type == integer) {
      append_number(out, static_cast<int64_t>(value.number));
    } else if constexpr (Type == word) {
      ((out += '"') += value.text) += '"';
    } else if constexpr (Type == boolean) {
      append_field_text(out, field, value);
    } else if constexpr (Type == name || Type == path) {
      append_json_name(out, value.text);
    } else if constexpr (Type == frames) {
      out += frames_json(*event_->stack).str();
    } else if constexpr (Type == argument) {
      append_value_of(out, {*field.access.argument, value.number, value.text});
    } else {
      append_field_text(out += '"', field, value);
      out += '"';
    }
  }

  void append_other_arguments(std::string& out) {
    for (const Argument& argument : event_->args) {
      if (!kIsOtherArgument[static_cast<size_t>(argument.id)]) continue;
      ((out += '"') += parameter(argument.id).name) += "\":";
      append_value_of(out, argument);
      out += ',';
    }
  }

  TraceInfo info_;
  const Event* event_ = nullptr;
  std::array<Fragments*, 3> fragments_{};  // the event's, by FieldScope
  EventFragments cache_;
  std::string words_;
};

JsonEncoder::JsonEncoder(const TraceInfo& info) : writer_(std::make_unique<Writer>(info)) {}
JsonEncoder::JsonEncoder(JsonEncoder&&) noexcept = default;
JsonEncoder& JsonEncoder::operator=(JsonEncoder&&) noexcept = default;
JsonEncoder::~JsonEncoder() = default;

[[gnu::flatten]] void JsonEncoder::append(std::string& out, const Event& event) {
  writer_->select(event);
  writer_->append_members<0, kFields, 0>(out += '{');
  out.back() = '}';
}

void JsonEncoder::append_details(std::string& out, const Event& event) {
  writer_->select(event);
  writer_->append_members<index_of_field("dio.ret"), kFields, std::string_view("dio.").size()>(out);
}

void JsonEncoder::append_args_object(std::string& out, const Event& event) {
  if (lacks(event, FieldScope::arguments)) return;
  const size_t start = out.size();
  writer_->select(event);
  writer_->append_members<index_of_field("dio.args.*"), kFields, std::string_view("dio.args.").size()>(out += '{');
  close_object(out, start);
  if (out.size() > start) out.pop_back();
}

void JsonEncoder::append_value_of(std::string& out, const Argument& argument) {
  writer_->append_value_of(out, argument);
}

}  // namespace dio
