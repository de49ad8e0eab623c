#include "cli/top/feed.h"

#include <fmt/chrono.h>

#include <filesystem>

#include "base/errors.h"
#include "base/escape.h"
#include "store/snapshot.h"
#include "store/user_files.h"

namespace dio::cli::top {

Feed::Feed(const std::string& path, TraceReader reader, const Filter& filter, ReportOptions report,
           std::function<void(const Error&)> on_error)
    : path_(path),
      trace_(std::move(reader)),
      watch_({.path = path,
              .report = std::move(report),
              .filter = filter,
              .only_when_idle = true,
              .on_finding =
                  [this](const Finding& finding) {
                    const std::scoped_lock lock(mutex_);
                    findings_.push_back(finding);
                  },
              .on_error = std::move(on_error)}) {}

void Feed::ask(Question question, bool moves_on, bool saves) {
  answer_ = std::async(std::launch::async,
                       [=, this, question = std::move(question)] { return answer(question, moves_on, saves); });
}

std::optional<Result<Feed::Answer>> Feed::take(std::chrono::milliseconds patience) {
  if (!answer_.valid() || answer_.wait_for(patience) != std::future_status::ready) return std::nullopt;
  return answer_.get();
}

std::vector<Finding> Feed::take_findings(bool is_last) {
  if (is_last) watch_.finish();
  const std::scoped_lock lock(mutex_);
  return std::exchange(findings_, {});
}

Result<Feed::Answer> Feed::answer(const Question& question, bool moves_on, bool saves) {
  if (moves_on) {
    previous_ns_ = trace_.until_ns();
    DIO_TRY(trace_.refresh());
  }
  DIO_ASSIGN(Frame frame, make_frame(trace_, question,
                                     question.window_ns == 0 ? previous_ns_ : trace_.until_ns() - question.window_ns));
  return Answer{std::move(frame), saves ? save() : ""};
}

std::string Feed::save() const {
  const std::string stem = fmt::format("top-{:%Y%m%d-%H%M%S}", fmt::localtime(wall_ns() / kSecond));
  std::string path = stem + ".dio";
  std::error_code unknown;
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(path, unknown)); ++number)
    path = fmt::format("{}-{}.dio", stem, number);
  const auto events =
      store::save_recent(path_, trace_.first_block(), trace_.from_ns(),
                         {.output = {.path = path, .owner = store::sudo_user()}, .name_suffix = "-saved"});
  return events ? fmt::format("saved {} in {}", format_count(*events, "event"), path)
                : printable(events.error().message());
}

}  // namespace dio::cli::top
