// Completion: what the program offers, and what Tab then does in real shells.
#include <filesystem>

#include "support/cli/shell.h"

namespace dio::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

class Completion : public Cli {
 protected:
  Words offered(const Words& words) const {
    Words lines = lines_of(dio(Words{"--complete"} + words).out);
    EXPECT_THAT(lines.at(0), testing::StartsWith("words "));
    lines.erase(lines.begin());
    for (std::string& line : lines) line = line.substr(0, line.find('\t'));
    return lines;
  }

  // Types each line into `command` on a terminal, and expects what the line has become after its Tab.
  void expect_completes(const std::string& command, const std::string& setup) const {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"summ\t", "summary"},
        {"help expo\t", "help export"},
        {"record --snapshot-o\t", "record --snapshot-on"},
        {"record --no-qu\t", "record --no-quiet"},
        {"show --format ch\t", "show --format chrome"},
        {"show --format=ch\t", "show --format=chrome"},
        {"show -Ze trace=read,%xa\t", "show -Ze trace=read,%xattr"},
        {"show --type=file,sy\t", "show --type=file,symlink"},
        {"report --json my\t", "report --json my trace.dio"},
        {"record --output=my\t", "record --output=my trace.dio"},
        {"record -u roo\t", "record -u root"},
        {"dashboards i\t", "dashboards install"},
        {"fetch my\t", "fetch my"},
        {"record --es=http://localhost:1 -- dio-tr\t", "record --es=http://localhost:1 -- dio-trace"},
        {"record -o x dio-trace show --forma\t", "record -o x dio-trace show --format"},
    };
    put_file(folder / "my trace.dio", "");
    std::filesystem::create_directory(folder / "bin");
    std::filesystem::create_symlink(tracer, folder / "bin/dio-trace");
    std::string keys = setup + "\n";
    Words expected;
    for (const auto& [typed, completed] : cases) {
      // Ctrl-A, to put an echo in front.
      keys += "dio-trace " + typed + "\x01" + "echo >>lines \n";
      expected.push_back("dio-trace " + completed);
    }
    put_file(folder / "keys", keys + "exit\n");
    const std::string screen = shell("PATH=$PWD/bin:$PATH timeout 300 script -qec '" + command + "' /dev/null <keys",
                                     folder, {"HOME=" + folder.path(), "TERM=xterm", "SHELL=/bin/sh"});
    EXPECT_EQ(lines_of(get_file(folder / "lines")), expected) << screen;
  }
};

TEST_F(Completion, WorksInBash) {
  const std::string library = "/usr/share/bash-completion/bash_completion";
  DIO_NEEDS(std::filesystem::exists(library), "bash-completion");
  expect_completes("bash --norc", "source " + library + R"(; source "$SOURCE/packaging/completions/bash.sh")");
}

TEST_F(Completion, WorksInZsh) {
  DIO_NEEDS(installed("zsh"), "zsh");
  std::filesystem::copy(source_path("packaging/completions/zsh"), folder / "_dio-trace");
  expect_completes("zsh -f", "bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -u -D");
}

TEST_F(Completion, OffersEachCommandAndOptionThatHelpLists) {
  const Words names = lines_of(shell(R"("$BUILD/dio-trace" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')", folder));
  EXPECT_THAT(names, Contains("record"));
  EXPECT_THAT(offered({""}), UnorderedElementsAreArray(names));
  for (const std::string& name : names) {
    put_file(folder / "help", dio({name, "--help"}).out);
    EXPECT_THAT(offered({name, "-"}),
                UnorderedElementsAreArray(lines_of(shell(R"(grep -oP '^  (-.,|   ) \K--\S+' help)", folder))));
  }
}

TEST_F(Completion, OffersTheChoicesThatARefusalNames) {
  std::filesystem::copy(source_path("tests/samples/format-1.dio"), folder / "trace.dio");
  const Words ship = {"export", "--es", "http://127.0.0.1:1"};  // refused before it connects
  for (const Words& words :
       {Words{"show", "--format"}, Words{"query", "select 1", "--format"}, Words{"report", "--fail-on"},
        ship + Words{"--es-detail"}, ship + Words{"--es-transport"}}) {
    put_file(folder / "refusal", dio(words + Words{"wrong"}).err);
    const Words named = lines_of(shell(R"(sed -n 's/.*hint: choose //p' refusal | sed -E 's/, | or /\n/g')", folder));
    EXPECT_GT(named.size(), 1U) << get_file(folder / "refusal");
    EXPECT_THAT(offered(words + Words{""}), UnorderedElementsAreArray(named));
  }
}

TEST_F(Completion, FollowsTheRulesOfTheCommandLine) {
  EXPECT_THAT(offered({"record", "--content", ""}), ElementsAre("hash"));
  EXPECT_THAT(offered({"show", "-e", "!fdatas"}), ElementsAre("fdatasync"));
  EXPECT_THAT(offered({"show", "one.dio", ""}), IsEmpty());
  EXPECT_THAT(offered({"show", "--json="}), IsEmpty());
  EXPECT_THAT(offered({"unknown", ""}), IsEmpty());
  EXPECT_THAT(offered({}), Contains("record"));
  EXPECT_EQ(dio({"--complete", "record", "-qp", "1,2"}).out, "pids 2\n");
  EXPECT_EQ(dio({"--complete", "record", "-ofile", "ls", "-"}).out, "command 2\n");
  EXPECT_EQ(dio({"--complete", "show", "--", "-"}).out, "files 0\n");
}

}  // namespace
}  // namespace dio::test
