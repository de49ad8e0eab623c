// What a command is: a name, a table of options, and a function that gets their values. Parsing, help and configuration
// all read the table.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dio/result.h"

namespace dio::cli {

inline constexpr int kFailed = 1;
inline constexpr int kMisused = 2;
// Of a gate, such as report --fail-on.
inline constexpr int kGateFailed = 3;
inline constexpr int kGateUnsure = 4;  // events are missing, so it cannot pass
// Of `record`: the tracer's own failure, as env and timeout have it.
inline constexpr int kTracerFailed = 125;

inline constexpr std::string_view kDefaultTracePath = "trace.dio";

struct Option {
  std::string_view name;   // the long one, which is also its key in a config file
  char letter = 0;         // or 0
  std::string_view value;  // what help calls its value; empty for a switch
  std::string_view help;
  bool repeats = false;  // its values add up; otherwise the last one wins
  // `record` has this name for something else, so a key at the top of a config file is not for this option.
  bool needs_own_table = false;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

// The values of a command's options, and where each came from.
class Settings {
 public:
  struct Value {
    std::vector<std::string> words;  // "true" or "false" for a switch
    std::string origin;              // as an error names it: "--buffer", "DIO_BUFFER", "dio.toml:3: buffer"
    bool typed = false;
  };

  std::vector<std::string> operands;
  std::map<std::string, Value, std::less<>> values;  // by the options' long names
  std::vector<std::string> undone;                   // the options that --no-NAME left without a value

  bool has(std::string_view name) const { return values.contains(name); }
  // On the command line, and not in a variable or the config file.
  bool is_typed(std::string_view name) const;
  bool is_on(std::string_view name) const { return text(name) == "true"; }
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  std::vector<std::string> list(std::string_view name) const;
  // 0 when not given.
  Result<uint64_t> size(std::string_view name) const;
  Result<int64_t> duration(std::string_view name) const;
  // How many rows of a table to show, from 1 to `max`.
  Result<size_t> rows(std::string_view name, size_t otherwise, size_t max) const;
  // The index of the value among `choices`, of which the first is the default. `noun` is as for `invalid`.
  Result<size_t> choice(std::string_view name, std::string_view noun, const std::vector<std::string>& choices) const;

  // These say in an error which setting it is about. The first gives "'VALUE' is not NOUN".
  Error invalid(std::string_view name, std::string_view noun, std::string hint) const;
  Error error(std::string_view name, std::string context, std::string hint) const;
  Error blame(std::string_view name, Error error) const;
  template <class T>
  Result<T> blame(std::string_view name, Result<T> result) const {
    if (result) return result;
    return blame(name, result.error());
  }

  // The first operand, or the file that `record` writes by default.
  std::string trace_path() const;
};

struct Command {
  std::string_view name;
  std::string_view operands;  // as usage shows them
  std::string_view summary;
  std::vector<OptionGroup> groups;
  size_t max_operands = 1;
  bool runs_a_command = false;  // its options end at the first operand
  // It exits with this when `run` fails, and when its arguments are wrong, unless that is kFailed: then with kMisused.
  int failure_status = kFailed;
  Result<int> (*run)(const Settings& settings) = nullptr;  // gives the exit status
};

std::span<const Command> commands();
const Command* find_command(std::string_view name);  // null if there is none
std::string_view nearest_command(std::string_view name);
std::string_view version();

Command record_command();
Command top_command();
Command show_command();
Command summary_command();
Command report_command();
Command explain_command();
Command flame_command();
Command diff_command();
Command query_command();
Command view_command();
Command export_command();
Command list_command();
Command fetch_command();
Command delete_command();
Command setup_command();
Command dashboards_command();
Command policy_command();
Command calls_command();
Command check_command();

}  // namespace dio::cli
