#include "cli/file_provider.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>

#include "analysis/explore/file_explorer.h"
#include "base/errors.h"
#include "base/escape.h"
#include "store/user_files.h"

namespace dio::cli {
namespace {

using SharedExplorer = std::shared_ptr<explore::Explorer>;

// Of one path. Each keeps its file on disk, and a cache.
constexpr size_t kMaxRuns = 3;

struct Run {
  std::string name;
  SharedExplorer explorer;
  Fd file;  // the explorer's trace, even after a new recording has taken the path
};

// The recordings that have been seen at one path, of which the first and the latest few stay open.
class Path {
 public:
  explicit Path(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  const std::deque<std::shared_ptr<const Run>>& runs() const { return runs_; }

  Result<> take_new_run() {
    Fd file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    const bool is_open = file && fstat(file.get(), &status) == 0;
    const int problem = errno;
    const Stamp stamp{{status.st_dev, status.st_ino}, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    std::string id;
    if (!runs_.empty()) {
      DIO_ASSIGN(const explore::TraceState latest, runs_.back()->explorer->state());
      const bool same_file = std::get<0>(stamp) == std::get<0>(stamp_);
      if (stamp == stamp_ || (same_file && latest.growing)) return {};
      id = latest.info.id;
    }
    stamp_ = stamp;
    DIO_ASSIGN(SharedExplorer explorer, explore::open_file(path_));
    if (!is_open) return os_error(problem, "cannot open " + printable(path_));
    DIO_ASSIGN(const explore::TraceState state, explorer->state());
    if (!runs_.empty() && state.info.id == id) return {};
    if (runs_.size() == kMaxRuns) runs_.erase(runs_.begin() + 1);
    const std::string name = ++count_ == 1 ? path_ : fmt::format("{} (run {})", path_, count_);
    runs_.push_back(std::make_shared<const Run>(Run{name, std::move(explorer), std::move(file)}));
    return {};
  }

 private:
  using Stamp = std::tuple<std::pair<dev_t, ino_t>, time_t, long>;  // which file, and when it changed

  std::string path_;
  Stamp stamp_{};
  size_t count_ = 0;
  std::deque<std::shared_ptr<const Run>> runs_;
};

// Fills the cache while the browser loads the page, with a question that selects nothing. The page's own report errors.
void decode_ahead(const SharedExplorer& explorer) {
  constexpr uint64_t kEventsThatFit = explore::kCacheBytes / 32;
  const auto state = explorer->state();
  if (state && state->health.events <= kEventsThatFit)
    std::ignore = explorer->aggregate({.selection = {.min_latency_ns = INT64_MAX}});
}

class FileProvider final : public viewer::TraceProvider {
 public:
  explicit FileProvider(ReportOptions options) : options_(std::move(options)) {}

  Result<> add(const std::string& path) {
    if (std::ranges::count(paths_, path, &Path::path) != 0) return {};
    DIO_TRY(paths_.emplace_back(path).take_new_run());
    if (paths_.size() == 1) decoding_ = std::async(std::launch::async, decode_ahead, paths_[0].runs()[0]->explorer);
    return {};
  }

  bool remote() const override { return false; }

  Result<std::vector<viewer::TraceListing>> list() override {
    const std::scoped_lock lock(mutex_);
    std::vector<viewer::TraceListing> listings;
    for (Path& path : paths_) {
      (void)path.take_new_run();  // what is there now may be no trace, or not yet
      for (const auto& run : path.runs()) {
        DIO_ASSIGN(const explore::TraceState state, run->explorer->state());
        const Run& latest = *path.runs().back();
        listings.push_back({run->name, state.info.host, state.info.start_ns, state.to_ns, state.health.events,
                            run.get() != &latest ? latest.name : ""});
      }
    }
    return listings;
  }

  Result<SharedExplorer> open(const std::string& name) override {
    const auto run = find(name);
    return run ? run->explorer : nullptr;
  }

  Result<Report> report(const std::string& name) override {
    const auto run = find(name);
    if (!run) return Error{.context = printable(name) + " has been closed", .hint = "choose a later run"};
    DIO_ASSIGN(const auto source, open_trace(store::path_of(run->file)));
    return make_report(*source, options_);
  }

 private:
  std::shared_ptr<const Run> find(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    for (const Path& path : paths_) {
      const auto found = std::ranges::find(path.runs(), name, &Run::name);
      if (found != path.runs().end()) return *found;
    }
    return nullptr;
  }

  ReportOptions options_;
  std::mutex mutex_;
  std::vector<Path> paths_;
  std::future<void> decoding_;
};

}  // namespace

Result<std::unique_ptr<viewer::TraceProvider>> provide_files(std::span<const std::string> paths,
                                                             ReportOptions options) {
  auto provider = std::make_unique<FileProvider>(std::move(options));
  for (const std::string& path : paths) DIO_TRY(provider->add(path));
  return std::unique_ptr<viewer::TraceProvider>(std::move(provider));
}

}  // namespace dio::cli
