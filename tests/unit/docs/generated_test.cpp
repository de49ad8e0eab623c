// Generates the manual's reference tables from the code, and fails if a page's copy is stale. A table lies between the
// lines "<!-- generated: NAME -->" and "<!-- end -->". With DIO_UPDATE_DOCS set, as by the build's target `docs`, it
// rewrites the pages instead.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "analysis/sql/tables.h"
#include "base/text.h"
#include "help.h"
#include "manual.h"
#include "model/fields.h"
#include "model/filter.h"
#include "model/sample_fields.h"
#include "model/waits.h"
#include "support/checks.h"

namespace dio::test {
namespace {

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) escaped.append(special.find(c) != std::string_view::npos ? "\\" : "").push_back(c);
  return escaped;
}

std::string code(std::string_view text) { return "`" + std::string(text) + "`"; }

std::string row(const Words& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) line.append(" ").append(escape(cell, "|")).append(" |");
  return line + "\n";
}

std::string header(const Words& titles) { return row(titles) + row(Words(titles.size(), "---")); }

// A table with a row for each key, in the order that the keys first came.
class GroupedTable {
 public:
  void add(const std::string& key, std::string_view name) {
    if (!names_.contains(key)) keys_.push_back(key);
    Words& names = names_[key];
    if (std::ranges::count(names, code(name)) == 0) names.push_back(code(name));
  }

  std::string text(const Words& titles) const {
    std::string table = header(titles);
    for (const std::string& key : keys_) table += row({key, join(names_.at(key), ", ")});
    return table;
  }

 private:
  Words keys_;
  std::map<std::string, Words> names_;
};

std::string json_type(const EventField& field) {
  if (field.type == FieldType::other_arguments) return "object";
  if (field.type == FieldType::frames) return "list";
  if (field.type == FieldType::boolean) return "`true`";
  if (is_list(field)) return "strings";
  return is_number(field) ? "number" : "string";
}

std::string field_table() {
  std::string table = header({"field", "type", "meaning"});
  for (const EventField& field : kEventFields)
    table += row({code(field.name), json_type(field), std::string(field.meaning)});
  return table;
}

std::string form_of(ValueKind kind) {
  switch (kind) {
    case ValueKind::integer: return "number";
    case ValueKind::boolean: return "`true`";
    case ValueKind::hex: return R"(hexadecimal string: `"0x5401"`)";
    case ValueKind::octal: return R"(octal string: `"0644"`)";
    case ValueKind::choice: return "a constant's name, or its number as a string";
    case ValueKind::flags: return R"(flag names, then unknown bits: `["O_RDONLY","0x40000000"]`; `[]` for none)";
    case ValueKind::text: return "text as given, even if empty; absent if unreadable";
    case ValueKind::text_list: return "strings";
  }
  return "";
}

std::string argument_table() {
  GroupedTable table;
  for (const Parameter& argument : kParameters) {
    if (kIsOtherArgument.at(static_cast<size_t>(argument.id))) table.add(form_of(argument.kind), argument.name);
  }
  return table.text({"form", "names"});
}

std::string call_table(const std::string& title, std::initializer_list<Source> sources) {
  GroupedTable table;
  for (const CallSpec& call : calls()) {
    if (std::ranges::count(sources, call.source) == 0) continue;
    Words classes;
    for (const std::string_view name : classes_of(call)) classes.push_back(code(name));
    table.add(join(classes, " "), call.name);
  }
  return table.text({"classes", title});
}

std::string loss_table() {
  std::string table = header({"cause", "meaning", "what to do"});
  for (const LossCause& cause : loss_causes())
    table += row({code(cause.name), std::string(cause.meaning), std::string(cause.advice)});
  return table;
}

std::string wait_table() {
  std::string table = header({"reason", "the call waited", "what to do"});
  for (const WaitReason& reason : kWaitReasons)
    table += row({code(reason.name()), std::string(reason.phrase), std::string(reason.advice)});
  return table;
}

std::string sample_table() {
  std::string table = header({"field", "of", "meaning"});
  for (const SampleField& field : kSampleFields) {
    Words kinds;
    for (size_t kind = 0; kind < kSampleKindNames.size(); ++kind) {
      if (field.is_of(static_cast<Sample::Kind>(kind))) kinds.emplace_back(kSampleKindNames.at(kind));
    }
    table += row({code(field.name), join(kinds, ", "), std::string(field.meaning)});
  }
  return table;
}

std::string sql_event_table() {
  std::string table = header({"column", "type", "meaning"});
  for (const sql::Column& column : sql::tables().front().columns) {
    const std::string field = column.field != nullptr ? code(column.field->name) + ": " : "";
    const std::string type(column.type.substr(0, column.type.find(' ')));
    table += row({code(column.name), type, field + std::string(column.meaning)});
  }
  return table;
}

std::string sql_totals_table() {
  GroupedTable table;
  for (const sql::Table& totals : sql::tables().subspan(1)) {
    for (const sql::Column& column : totals.columns) table.add(code(totals.name), column.name);
  }
  return table.text({"table", "columns"});
}

std::string table_of(const std::vector<HelpOption>& options) {
  std::string table = header({"option", "meaning"});
  for (const HelpOption& option : options) {
    const std::string letter = option.letter.empty() ? "" : code(option.letter) + ", ";
    const std::string value = option.value.empty() ? "" : " " + option.value;
    table += row({letter + code(option.name + value), escape(option.meaning, "*<")});
  }
  return table;
}

// The groups of several options that several commands have. The page gives each once.
std::vector<HelpGroup> shared_groups() {
  std::vector<HelpGroup> seen;
  std::vector<HelpGroup> shared;
  for (const HelpCommand& command : help_commands()) {
    for (const HelpGroup& group : command.groups) {
      if (group.options.size() > 1 && std::ranges::count(seen, group) == 1) shared.push_back(group);
      seen.push_back(group);
    }
  }
  return shared;
}

// A link to the shared group that has all of `group`, or nothing.
std::string link_to(const HelpGroup& group, const std::vector<HelpGroup>& shared) {
  for (const HelpGroup& whole : shared) {
    Words left_out;
    for (const HelpOption& option : whole.options) {
      if (std::ranges::count(group.options, option) == 0) left_out.push_back("`" + option.name + "`");
    }
    if (left_out.size() + group.options.size() != whole.options.size()) continue;
    return "[" + whole.title + "](#" + anchor_of(whole.title) + ")" +
           (left_out.empty() ? "" : " (without " + join(left_out, ", ") + ")");
  }
  return "";
}

std::string command_reference() {
  const std::vector<HelpGroup> shared = shared_groups();
  std::string text;
  for (const HelpCommand& command : help_commands()) {
    std::vector<HelpOption> own;
    Words links;
    for (const HelpGroup& group : command.groups) {
      const std::string link = link_to(group, shared);
      if (link.empty()) own.insert(own.end(), group.options.begin(), group.options.end());
      if (!link.empty()) links.push_back(link);
    }
    text += "\n## " + command.name + "\n\n    " + command.usage + "\n\n" + command.summary + "\n\n";
    if (!own.empty()) text += table_of(own) + "\n";
    text += "Shared options: " + join(links, ", ") + ".\n";
  }
  text += "\n## Shared options\n";
  for (const HelpGroup& group : shared) text += "\n### " + group.title + "\n\n" + table_of(group.options);
  return text;
}

TEST(Generated, TablesAreUpToDate) {
  std::map<std::string, std::string> tables = {
      {"arguments", argument_table()},
      {"calls", call_table("calls", {Source::syscall, Source::process, Source::fault})},
      {"commands", command_reference().substr(1)},
      {"fields", field_table()},
      {"losses", loss_table()},
      {"requests",
       call_table("io_uring requests", {Source::io_uring}) + "\n" + call_table("AIO requests", {Source::aio})},
      {"samples", sample_table()},
      {"waits", wait_table()},
      {"sql-events", sql_event_table()},
      {"sql-totals", sql_totals_table()},
  };
  for (const std::string& path : all_pages()) {
    const std::string written = page(path);
    std::string fresh = written;
    for (const std::string& name : between(written, "<!-- generated: ", " -->\n")) {
      const auto table = tables.extract(name);
      ASSERT_TRUE(table) << path << " has an unknown or repeated table: " << name;
      const std::string marker = "<!-- generated: " + name + " -->\n";
      const size_t start = fresh.find(marker) + marker.size();
      const size_t end = fresh.find("<!-- ", start);
      ASSERT_TRUE(end != std::string::npos && fresh.substr(end).starts_with("<!-- end -->"))
          << path << " does not end the table " << name;
      // Without the blank lines, Markdown would take a marker for a row.
      fresh.replace(start, end - start, "\n" + table.mapped() + "\n");
    }
    if (std::getenv("DIO_UPDATE_DOCS") == nullptr) {
      EXPECT_EQ(written, fresh) << path << " is stale; run: cmake --build build/release --target docs";
    } else if (written != fresh) {
      put_file(source_path(path), fresh);
    }
  }
  for (const auto& table : tables) ADD_FAILURE() << "no page has the table " << table.first;
}

}  // namespace
}  // namespace dio::test
