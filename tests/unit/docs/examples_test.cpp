// The commands and options that the manual's examples and the program's messages name all exist.
#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "help.h"
#include "manual.h"
#include "support/checks.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// "--es" for "--es=URL," and nothing for a word that is no option.
std::string option_in(std::string_view word) {
  const size_t dashes = word.find_first_not_of('-');
  if (dashes == 0 || dashes > 2 || std::isalpha(word[dashes]) == 0) return "";
  const auto* end = std::ranges::find_if(word, [](char c) { return std::isalnum(c) == 0 && c != '-'; });
  return {word.begin(), dashes == 1 ? word.begin() + 2 : end};
}

bool takes(const HelpCommand& command, const std::string& flag) {
  return std::ranges::any_of(command.groups, [&](const HelpGroup& group) {
    return std::ranges::any_of(group.options, [&](const HelpOption& option) {
      return flag == option.letter || flag == option.name || flag == "--no" + option.name.substr(1);
    });
  });
}

// What the program lacks, of the words after its name in a line of shell.
Words unknown_in(std::string_view line) {
  auto words = split(line, ' ');
  std::erase(words, "");
  auto word = std::ranges::find_if(
      words, [](std::string_view each) { return each != "sudo" && each.find('=') == std::string_view::npos; });
  if (word == words.end() || (*word != "dio-trace" && !word->ends_with("/dio-trace"))) return {};
  if (++word == words.end()) return {};
  if (Names{"COMMAND", "{}", "--version", "--help", "--man", "--complete"}.contains(std::string(*word))) return {};
  const auto command = std::ranges::find(help_commands(), *word, &HelpCommand::name);
  if (command == help_commands().end()) return {std::string(*word)};
  Words unknown;
  for (; word != words.end() && !Names{"--", "|", "&&", "#"}.contains(std::string(*word)); ++word) {
    if (const std::string flag = option_in(*word); !flag.empty() && !takes(*command, flag)) unknown.push_back(flag);
  }
  return unknown;
}

TEST(Examples, AreJudgedByTheirOwnCommand) {
  EXPECT_THAT(unknown_in("sudo A=1 build/dio-trace record --json -x --no-keep -o a -- ls -l"),
              ElementsAre("--json", "-x"));
  EXPECT_THAT(unknown_in("dio-trace sumary"), ElementsAre("sumary"));
}

TEST(Examples, InTheManualExist) {
  for (const std::string& path : all_pages()) {
    const auto [prose, code] = parts_of(page(path));
    for (const std::string& line : between(code, "", "\n") + code_spans(prose)) {
      if (line.starts_with("dio-trace: ")) continue;  // a message
      EXPECT_THAT(unknown_in(line), IsEmpty()) << path << ": " << line;
    }
  }
}

// The string literals of the product, each with its file.
std::vector<std::pair<std::string, std::string>> messages() {
  const Names sources{".cpp", ".h", ".tsx"};
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string& path : files_in("src", sources) + files_in("exporters", sources)) {
    for (const std::string& line : between(page(path), "", "\n")) {
      for (const std::string& text : between(line, "\"", "\"")) found.emplace_back(path, text);
    }
  }
  return found;
}

TEST(Examples, InHintsExist) {
  const Names not_ours{"--mount-proc", "--some-name",       "--no-some-name",
                       "--version",    "--perf-basic-prof", "--interpreted-frames-native-stack"};
  size_t commands = 0;
  for (const auto& [path, text] : messages()) {
    for (const char* start : {"'", "`", "sudo ", ": "}) {
      for (const std::string& rest : between(text + "'", start + std::string("dio-trace "), "'")) {
        EXPECT_THAT(unknown_in("dio-trace " + rest.substr(0, rest.find_first_of("`\\"))), IsEmpty())
            << path << ": " << text;
        ++commands;
      }
    }
    // The masking of secrets lists other programs' options.
    if (text.find(' ') == std::string::npos || path == "src/capture/secrets.cpp") continue;
    for (const std::string_view word : split(text, ' ')) {
      const std::string flag = option_in(word);
      if (!flag.starts_with("--") || flag.ends_with('-') || not_ours.contains(flag)) continue;
      EXPECT_TRUE(std::ranges::any_of(help_commands(), [&](const HelpCommand& each) { return takes(each, flag); }))
          << path << " names " << flag;
    }
  }
  EXPECT_GT(commands, 10U);
}

}  // namespace
}  // namespace dio::test
