// Events as CSV, read back by SQLite's parser.
#include "formats/csv.h"

#include <simdjson.h>

#include <map>

#include "base/escape.h"
#include "support/checks.h"
#include "support/process.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using Cells = std::map<std::string, std::string>;

// NOLINTNEXTLINE(misc-no-recursion): documents are a few levels deep
void flatten(simdjson::dom::element element, const std::string& path, Cells& cells) {
  if (element.is_object() && path != "dio.args") {
    for (const auto [key, value] : simdjson::dom::object(element))
      flatten(value, (path.empty() ? "" : path + ".") + std::string(key), cells);
  } else {
    cells[path] = element.is_string() ? std::string(std::string_view(element)) : simdjson::minify(element);
  }
}

bool is_json(const std::string& name) { return name.ends_with(".args") || name == "dio.stack"; }

struct Csv : testing::Test {
  void SetUp() override { DIO_NEEDS(installed("sqlite3"), "sqlite3"); }

  std::vector<Cells> rows_of(std::span<const Event> events) {
    std::string text = CsvEncoder::heading();
    CsvEncoder encoder(make_info());
    for (const Event& event : events) encoder.append(text, event);
    EXPECT_EQ(text.find_first_of(";\t\r"), std::string::npos);
    const TempDir folder;
    put_file(folder / "events.csv", text);
    const Finished read =
        run({"sqlite3", "-json", ":memory:", ".import --csv events.csv t", "select * from t"}, folder.path());
    EXPECT_EQ(read.err, "");
    std::vector<Cells> rows;
    for (const auto row : simdjson::dom::array(parser.parse(read.out))) flatten(row, "", rows.emplace_back());
    return rows;
  }

  Cells parse(const std::string& json, const std::string& path) {
    Cells cells;
    flatten(parser.parse(json), path, cells);
    return cells;
  }

  EventMaker make;
  simdjson::dom::parser parser;
};

TEST_F(Csv, HoldsEveryFieldOfTheDocumentAndNothingElse) {
  const std::vector<Event> events = make.random_events(1000);
  const std::vector<Cells> rows = rows_of(events);
  ASSERT_EQ(rows.size(), events.size());
  JsonEncoder encoder(make_info());
  for (size_t index = 0; index < rows.size(); ++index) {
    Cells found;
    for (auto [name, cell] : rows[index]) {
      if (cell.empty()) continue;
      ASSERT_THAT(cell, testing::ContainsRegex("^(['/{[a-zA-Z]|-?[0-9]+$|-?[0-9]+-..-..T)")) << name;
      if (cell.starts_with('\'')) cell.erase(0, 1);
      found[name] = is_json(name) ? parse(cell, name).at(name) : unescape_name(cell).value();
    }
    std::string document;
    encoder.append(document, events[index]);
    Cells expected = parse(document, "");
    for (auto& [name, value] : expected) {
      if (!is_json(name)) value = unescape_name(value).value();
    }
    std::erase_if(expected, [](const auto& field) { return field.second.empty(); });
    ASSERT_EQ(found, expected);
  }
}

TEST_F(Csv, KeepsFormulasAsTextAndNumbersPlain) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"=1+1", "'=1+1"},    {"+1", "'+1"},           {"-1+A1", "'-1+A1"},   {"@SUM(A1)", "'@SUM(A1)"},
      {" =1", "' =1"},      {"\t=1", R"('\x09=1)"},  {"'a", "''a"},         {"1e5", "'1e5"},
      {"a\",=1", "a\",=1"}, {"a\n=1", R"(a\x0a=1)"}, {"a;=1", R"(a\x3b=1)"}};
  std::vector<Event> events;
  for (const auto& [name, cell] : names) {
    events.push_back(
        make.call("read", -2, make.keep(File{.type = FileType::file, .device_major = 8, .inode = UINT64_MAX})));
    events.back().thread = make.thread(1, 1, name);
  }
  const std::vector<Cells> rows = rows_of(events);
  ASSERT_EQ(rows.size(), names.size());
  for (size_t index = 0; index < rows.size(); ++index)
    EXPECT_EQ(rows[index].at("process.thread.name"), names[index].second);
  EXPECT_EQ(rows[0].at("file.inode"), "18446744073709551615");
  EXPECT_EQ(rows[0].at("file.device"), "'8:0");
  EXPECT_EQ(rows[0].at("dio.ret"), "-2");
}

}  // namespace
}  // namespace dio::test
