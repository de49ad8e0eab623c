#include "record/background.h"

#include "base/errors.h"

namespace dio::record {

using namespace std::chrono_literals;

BackgroundExport::BackgroundExport(elastic::ExportOptions options, const ErrorCallback& on_error)
    : options_(std::move(options)) {
  options_.cancelled = [this] { return cancelled_.load(); };
  options_.on_progress = [this](const elastic::Progress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
  };
  result_ = std::async(std::launch::async, [this, on_error] {
    auto result = elastic::export_trace(options_);
    if (!result) on_error(result.error());
    return result;
  });
}

elastic::Progress BackgroundExport::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

bool BackgroundExport::is_done() const { return result_.wait_for(0s) == std::future_status::ready; }

bool BackgroundExport::cancel() {
  cancelled_ = true;
  return result_.wait_for(3s) == std::future_status::ready;
}

LiveReader::LiveReader(const std::string& path, size_t max_blocks, Callback on_events, const ErrorCallback& on_error)
    : on_events_(std::move(on_events)), thread_([this, path, max_blocks, on_error](const std::stop_token& stop) {
        if (const auto followed = follow(path, max_blocks, stop); !followed) on_error(followed.error());
        done_ = true;
        done_.notify_all();
      }) {}

Result<> LiveReader::follow(const std::string& path, size_t max_blocks, const std::stop_token& stop) {
  DIO_ASSIGN(TraceReader reader, TraceReader::open(path));
  live::Tail tail(std::move(reader));
  for (bool is_last = false; !cancelled_ && !(is_last && tail.backlog() == 0);) {
    // Only a reader that has caught up is sure to look at the file again.
    if (tail.backlog() == 0) is_last = stop.stop_requested();
    DIO_TRY(tail.advance(max_blocks));
    on_events_(tail, cancelled_);
    if (tail.backlog() == 0 && !stop.stop_requested()) std::this_thread::sleep_for(50ms);
  }
  if (!cancelled_) missed_ = tail.missed();
  return {};
}

}  // namespace dio::record
