#include "formats/csv.h"

#include "base/escape.h"
#include "base/text.h"
#include "model/fields.h"

namespace dio {
namespace {

// Scripts may go by position, so these stay first. The table's other fields follow.
constexpr std::string_view kFirstColumns =
    "@timestamp,process.pid,process.name,process.thread.id,process.thread.name,event.action,file.path,dio.fd,dio.size,"
    "dio.offset,dio.ret,error.code,event.duration,dio.disk_read_bytes,event.outcome,event.sequence,dio.source,"
    "dio.category,dio.cpu,dio.offset_uncertain,dio.restart,dio.unfinished,file.type,file.inode,file.device,"
    "dio.file_tag,dio.filesystem,dio.label,dio.deleted,dio.path_truncated,process.parent.pid,process.title,user.id,"
    "container.id,host.name,dio.trace,process.exit_code,process.args,dio.args.*,dio.completion_unseen,dio.uring.mode,"
    "dio.uring.ring,dio.uring.user_data,dio.uring.file_index,dio.uring.opcode,dio.guard.rule,dio.guard.action,"
    "dio.uring.flags";

// All of dio.args is one column.
const std::vector<const EventField*>& columns() {
  static const auto kColumns = [] {
    std::vector<const EventField*> all;
    for (const std::string_view name : split(kFirstColumns, ',')) all.push_back(&kEventFields.at(index_of_field(name)));
    for (const EventField& field : kEventFields) {
      if (!field.name.starts_with("dio.args.") && std::ranges::find(all, &field) == all.end()) all.push_back(&field);
    }
    return all;
  }();
  return kColumns;
}

using Run = std::span<const EventField* const>;

// Neighbouring columns of one scope.
const std::vector<Run>& runs() {
  static const auto kRuns = [] {
    std::vector<Run> all;
    for (const EventField* const& field : columns()) {
      if (all.empty() || all.back()[0]->access.scope != field->access.scope) all.emplace_back(&field, 0);
      all.back() = {all.back().data(), all.back().size() + 1};
    }
    return all;
  }();
  return kRuns;
}

// Whether a value is written without quotes, being digits or a word of our own.
bool is_plain(const EventField& field) {
  using enum FieldType;
  return field.type == argument ? is_number(field)
                                : field.type != name && field.type != path && field.type != tag && field.type != device;
}

}  // namespace

void append_csv_text(std::string& out, std::string_view text, std::string_view semicolon) {
  if (text.empty()) return;
  const char first = text[0];
  const bool inert =
      (first >= 'a' && first <= 'z') || (first >= 'A' && first <= 'Z') || first == '/' || first == '[' || first == '{';
  out += inert ? "\"" : "\"'";
  for (const char c : text) {
    if (c == '"') out += '"';
    c == ';' ? out += semicolon : out += c;
  }
  out += '"';
}

std::string CsvEncoder::heading() {
  std::string line;
  for (const EventField* field : columns()) line.append(field->name.substr(0, field->name.find(".*"))) += ',';
  line.back() = '\n';
  return line;
}

void CsvEncoder::append(std::string& out, const Event& event) {
  const std::array<Fragments*, 3> fragments = cache_.of(event);
  for (size_t index = 0; const Run run : runs()) {
    const FieldScope scope = run[0]->access.scope;
    if (lacks(event, scope)) {
      out.append(run.size(), ',');
    } else if (scope <= FieldScope::file) {
      Fragments& cached = *fragments.at(static_cast<size_t>(scope));
      if (!cached.made[index]) append_cells(cached.texts[index].erase(), event, run);
      cached.made[index] = true;
      out += cached.texts[index];
    } else {
      append_cells(out, event, run);
    }
    ++index;
  }
  out.back() = '\n';
}

void CsvEncoder::append_cells(std::string& out, const Event& event, Run fields) {
  constexpr std::string_view kJsonSemicolon = "\\u003b";
  for (const EventField* field : fields) {
    const FieldValue value = field->access.get(info_, event);
    scratch_.clear();
    if (field->type == FieldType::other_arguments) {
      json_.append_args_object(scratch_, event);
      append_csv_text(out, scratch_, kJsonSemicolon);
    } else if (value.present && field->type == FieldType::frames) {
      append_csv_text(out, frames_json(*event.stack).str(), kJsonSemicolon);
    } else if (value.present && is_plain(*field)) {
      append_field_text(out, *field, value);
    } else if (value.present && is_list(*field)) {
      json_.append_value_of(scratch_, {*field->access.argument, value.number, value.text});
      append_csv_text(out, scratch_, kJsonSemicolon);
    } else if (value.present) {
      value.text.empty() ? append_field_text(scratch_, *field, value) : append_printable(scratch_, value.text);
      append_csv_text(out, scratch_);
    }
    out += ',';
  }
}

}  // namespace dio
