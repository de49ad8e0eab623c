#include "cli/top/target.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/errors.h"
#include "base/escape.h"
#include "cli/launch.h"
#include "cli/options/recording.h"
#include "cli/output/console.h"
#include "store/block_file.h"

namespace dio::cli::top {
namespace {

constexpr uint64_t kDefaultKeep = 64 * kMiB;

bool names_a_trace(const std::vector<std::string>& operands) {
  std::error_code unknown;
  return operands.size() == 1 &&
         (operands[0].ends_with(".dio") ||
          (std::filesystem::is_regular_file(operands[0], unknown) && store::BlockFile::open(operands[0])));
}

// While it lives, the standard streams that are a terminal are /dev/null.
class HiddenTerminal {
 public:
  HiddenTerminal() {
    const Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
      if (isatty(stream) == 0) continue;
      saved_.emplace_back(stream, fcntl(stream, F_DUPFD_CLOEXEC, 0));
      dup2(null.get(), stream);
    }
  }
  HiddenTerminal(const HiddenTerminal&) = delete;
  HiddenTerminal& operator=(const HiddenTerminal&) = delete;
  ~HiddenTerminal() {
    for (const auto& [stream, original] : saved_) dup2(original.get(), stream);
  }

 private:
  std::vector<std::pair<int, Fd>> saved_;
};

}  // namespace

Result<std::unique_ptr<Target>> Target::open(const Settings& settings, bool screen, record::Callbacks callbacks) {
  auto target = std::make_unique<Target>();
  DIO_TRY(names_a_trace(settings.operands) ? target->open_file(settings, callbacks)
                                           : target->start(settings, screen, std::move(callbacks)));
  return target;
}

Result<> Target::open_file(const Settings& settings, const record::Callbacks& callbacks) {
  for (const char* option : {"cgroup", "container", "pod", "all", "user", "keep", "duration", "stacks", "neighbours"}) {
    if (settings.is_typed(option))
      return settings.error(option, "this is for recording, and a trace file was given", "remove one of the two");
  }
  DIO_TRY(store::BlockFile::open(settings.operands[0]));
  file_.reset(::open(settings.operands[0].c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) return os_error(errno, "cannot open " + printable(settings.operands[0]));
  path_ = store::path_of(file_);
  DIO_ASSIGN(signals_, record::Signals::catch_all({SIGINT, SIGTERM, SIGHUP, SIGQUIT}, callbacks.on_suspend));
  return {};
}

Result<> Target::start(const Settings& settings, bool screen, record::Callbacks callbacks) {
  const auto is_given = [&](const Option& option) { return settings.has(option.name); };
  if (settings.operands.empty() && std::ranges::none_of(target_options().options, is_given))
    return Error{.context = "there is nothing to show",
                 .hint = "give a process with -p PID, a command after --, a trace file, or -a for the whole machine"};
  DIO_ASSIGN(record::Plan plan, read_plan(settings));
  plan.saves_trace = false;
  plan.in_memory = true;
  if (plan.output.keep == 0) plan.output.keep = kDefaultKeep;
  withhold_credentials(settings);
  if (!plan.command.empty()) DIO_TRY(capture::check_program(plan.command[0]));
  {
    const auto hidden = screen ? std::make_unique<HiddenTerminal>() : nullptr;
    DIO_ASSIGN(session_, record::Session::attach(std::move(plan), std::move(callbacks)));
  }
  path_ = session_->readable_path();
  is_recording_ = true;
  return session_->launch();
}

bool Target::step() {
  if (!is_recording_) {
    const auto signal = (session_ ? session_->signals() : signals_).wait(50);
    const bool stops = signal && signal->asks_to_stop();
    quits_ |= stops && !signal->from_terminal;
    return !stops;
  }
  if (!session_->step()) finish();
  return !session_->was_interrupted();
}

void Target::finish() {
  if (std::exchange(is_recording_, false)) session_->finish();
}

int Target::close() {
  if (!session_) return 0;
  finish();
  if (quits_) session_->interrupt_command();
  if (!quits_ && !session_->was_interrupted() && session_->command_runs()) say("the command continues untraced");
  session_->wait_for_command();
  return session_->failed() ? kFailed : 0;
}

}  // namespace dio::cli::top
