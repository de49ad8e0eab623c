// The report is quiet on healthy jobs, and names the cause of problems that people have reported in public.
#include <filesystem>

#include "fixture.h"

namespace dio::test {
namespace {

using testing::AllOf, testing::Each;

TEST_F(Diagnosis, HealthyJobsGetOnlyTheWarningsThatAreKnownToBeTrue) {
  const std::string jobs = source_path("tests/e2e/findings/healthy-jobs");
  for (const char* program :
       {"make", "go", "git", "rsync", "dpkg", "sqlite3", "redis-server", "etcd", "etcdctl", "javac"})
    DIO_NEEDS(installed(program), program);
  DIO_NEEDS(std::filesystem::exists("/usr/lib/postgresql"), "postgresql");
  std::filesystem::permissions(folder.path(), std::filesystem::perms::others_exec, std::filesystem::perm_options::add);
  const std::vector<std::string> names = lines_of(run({jobs, "list"}).out);
  ASSERT_GE(names.size(), 12U);
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    std::filesystem::create_directory(folder / name);
    const Finished prepared = run({jobs, "prepare", name}, folder / name);
    ASSERT_EQ(prepared.status, 0) << prepared.err;
    std::vector<Fields> findings = findings_of({jobs, "run", name}, name);
    // etcdctl syncs a snapshot and renames it, but does not sync its directory.
    std::erase_if(findings, [](const Fields& each) {
      return each.at("id") == "missing-dir-sync" && each.at("path").ends_with("/snapshot.db");
    });
    EXPECT_THAT(findings, Each(has("severity", "info")));
  }
}

struct Reproducer {
  std::string name;
  std::string id;
  std::string message;
};
void PrintTo(const Reproducer& reproducer, std::ostream* out) { *out << reproducer.name; }

class PublicReport : public Diagnosis, public testing::WithParamInterface<Reproducer> {};

TEST_P(PublicReport, LeadsWithItsCauseUntilThatIsFixed) {
  const Words program{"/usr/bin/python3", "-I", "-S",
                      source_path("tests/e2e/findings/reports/" + GetParam().name + ".py")};
  DIO_NEEDS(installed(program[0]), program[0]);
  const auto findings_when = [&](const std::string& variant) {
    std::filesystem::create_directory(folder / variant);
    EXPECT_EQ(run(program + Words{"prepare"}, folder / variant).status, 0);
    return findings_of(program + Words{variant}, variant);
  };
  const std::vector<Fields> findings = findings_when("faulty");
  ASSERT_FALSE(findings.empty());
  EXPECT_THAT(findings[0],
              AllOf(has("id", GetParam().id), has("severity", "warning|error"), has("message", GetParam().message)));
  EXPECT_THAT(findings_when("fixed"), Each(has("severity", "info")));
}

INSTANTIATE_TEST_SUITE_P(Each, PublicReport,
                         testing::Values(Reproducer{"commit_per_row", "time-spent",
                                                    "syncing.*from one commit to the next"},
                                         Reproducer{"empty_marker_after_crash", "unsynced-rename", "empty or partial"},
                                         Reproducer{"ignored_short_write", "failed-write", "only part of the data"},
                                         Reproducer{"overwrite_keeps_tail", "misplaced-write", "never truncated"},
                                         Reproducer{"reading_holes", "sparse-read", "holes"},
                                         Reproducer{"rescan_per_insert", "repeated-lookups", "times each"},
                                         Reproducer{"rewrite_per_change", "rewrite", "anew 80 times"},
                                         Reproducer{"seek_discards_buffer", "reread", "times its size"},
                                         Reproducer{"shared_temp_name", "misplaced-write", "truncated this file"},
                                         Reproducer{"stderr_into_database", "misplaced-write", "standard error"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dio::test
