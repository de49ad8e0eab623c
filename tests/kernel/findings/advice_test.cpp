// Following a finding's advice removes it. The twins are in data_twins_test.cpp and time_twins_test.cpp.
#include <filesystem>

#include "fixture.h"

namespace dio::test {
namespace {

using testing::AllOf, testing::Contains, testing::ContainsRegex, testing::Field, testing::Not;

TEST_P(Advice, RemovesTheFinding) {
  DIO_NEEDS(is_on_disk(dir.path()), "a TMPDIR on a disk");
  const Twins& twins = GetParam();
  const auto findings_of = [&](bool fixed) {
    const std::string folder = dir / (fixed ? "fixed" : "faulty");
    std::filesystem::create_directory(folder);
    as_process("prepare", [&] {
      ok(chdir(folder.c_str()));
      if (twins.prepare) twins.prepare();
    });
    const auto body = [&] {
      ok(chdir(folder.c_str()));
      twins.body(fixed);
    };
    return report_of(body).findings;
  };
  EXPECT_THAT(findings_of(false),
              Contains(AllOf(Field(&Finding::id, twins.id), Field(&Finding::severity, twins.severity),
                             Field(&Finding::message, ContainsRegex(twins.message)),
                             Field(&Finding::advice, ContainsRegex(twins.advice)))));
  const std::vector<Finding> left = findings_of(true);
  // A program that gives up and deletes its file keeps a note.
  if (twins.id != "failed-write") {
    EXPECT_THAT(left, Not(Contains(Field(&Finding::id, twins.id))));
  }
  EXPECT_THAT(
      left, Not(Contains(AllOf(Field(&Finding::is_about_data, true), Field(&Finding::severity, Not(Severity::info))))));
}

}  // namespace
}  // namespace dio::test
