#include "viewer/open_traces.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "analysis/text_table.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "viewer/answers.h"

namespace dio::viewer {
namespace {

// A report takes seconds on a large trace, and charts should not wait for it. It has a thread of its own because a
// priority cannot be raised again without privilege. The threads that it starts inherit the priority.
Result<Report> report_gently(TraceProvider& provider, const std::string& name) {
  constexpr int kLowestPriority = 19;
  const auto work = [&] {
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kLowestPriority);
    return provider.report(name);
  };
  return std::async(std::launch::async, work).get();
}

}  // namespace

OpenTrace::OpenTrace(TraceProvider& provider, std::string listed_as, std::shared_ptr<explore::Explorer> opened,
                     const explore::TraceState& first)
    : name(std::move(listed_as)),
      explorer(std::move(opened)),
      info(first.info),
      origin_ns(origin_of(first)),
      provider_(provider) {}

Result<std::shared_ptr<const Report>> OpenTrace::report() {
  const int64_t asked_ns = monotonic_ns();
  const std::scoped_lock lock(reporting_);
  // A growing trace never keeps a version, so those who waited share the report that began after they asked.
  if (report_began_ns_ > asked_ns) return report_;

  const int64_t began_ns = monotonic_ns();
  DIO_ASSIGN(const explore::TraceState state, explorer->state());
  Version version{state.info.id, state.health.events, state.health.lost.total(), state.to_ns, state.health.ended,
                  state.growing, state.note};
  if (version == reported_) return report_;
  DIO_ASSIGN(Report made, report_gently(provider_, name));
  report_ = std::make_shared<const Report>(std::move(made));
  reported_ = std::move(version);
  report_began_ns_ = began_ns;
  return report_;
}

Result<std::shared_ptr<OpenTrace>> OpenTraces::find(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto found = open_.find(name); found != open_.end()) return found->second;
  lock.unlock();  // a backend may be slow to answer
  DIO_ASSIGN(auto explorer, provider_.open(name));
  if (!explorer) {
    return Error{.context = fmt::format("there is no trace '{}'", shorten(printable(name), 200)),
                 .hint = kNameATrace,
                 .code = kNoSuchTrace};
  }
  DIO_ASSIGN(const explore::TraceState state, explorer->state());
  lock.lock();
  return open_.try_emplace(name, std::make_shared<OpenTrace>(provider_, name, std::move(explorer), state))
      .first->second;
}

void OpenTraces::forget_all_but(std::span<const TraceListing> listed) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(open_,
                [&](const auto& entry) { return std::ranges::count(listed, entry.first, &TraceListing::name) == 0; });
}

void OpenTraces::forget(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  open_.erase(name);
}

}  // namespace dio::viewer
