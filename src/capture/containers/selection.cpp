#include "capture/containers/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"

namespace dio::capture {
namespace {

// As runtimes abbreviate an id. A shorter word, such as "db", would sooner or later be the start of a stranger's.
constexpr size_t kShortIdLength = 12;

std::string pod_of(const Container& container) { return container.pod_namespace + "/" + container.pod; }

// An id that a user chose is a name, and is never abbreviated.
bool has_id_start(const Container& container, std::string_view start) {
  return container.id != container.name && container.id.starts_with(start);
}

}  // namespace

Result<ContainerSelection> ContainerSelection::make(const Targets& targets, std::span<const Container> running) {
  ContainerSelection selection;
  for (const std::string& word : targets.containers) DIO_TRY(selection.add_container(word, running));
  for (const std::string& word : targets.pods) selection.add_pod(word, running);
  return selection;
}

Result<> ContainerSelection::add_container(std::string_view word, std::span<const Container> running) {
  // kubectl shows containerd://ID, and docker inspect /NAME.
  word = word.substr(word.rfind('/') + 1);
  if (word.empty())
    return Error{.context = "--container needs a name or an id", .hint = "docker ps or podman ps lists them"};
  names_.emplace_back(word);
  if (std::ranges::count(running, word, &Container::name) != 0) return {};

  const std::string start = to_lower(word);
  std::set<std::string_view> ids;
  std::vector<std::string> names;
  for (const Container& container : running) {
    if (has_id_start(container, start)) ids.insert(container.id);
    if (!container.name.empty()) names.push_back(container.name);
  }
  if (ids.size() > 1) {
    return Error{.context = fmt::format("{} containers have ids that start with '{}'", ids.size(), printable(word)),
                 .hint = "give more of the id, or the name"};
  }
  if (ids.empty()) warn_of_absent("container", word, names);
  if (!ids.empty() || start.size() >= kShortIdLength) id_starts_.emplace_back(ids.empty() ? start : *ids.begin());
  return {};
}

void ContainerSelection::add_pod(const std::string& word, std::span<const Container> running) {
  pods_.push_back(to_lower(word));  // as all of Kubernetes's names are
  std::vector<std::string> pods;
  for (const Container& container : running) {
    if (!container.pod.empty()) pods.push_back(pod_of(container));
  }
  if (std::ranges::count(pods, pods_.back()) == 0) warn_of_absent("pod", word, pods);
}

void ContainerSelection::warn_of_absent(std::string_view kind, std::string_view word,
                                        const std::vector<std::string>& present) {
  const std::vector<std::string_view> candidates(present.begin(), present.end());
  warnings_.push_back(
      {.context = fmt::format("no {} '{}' is running; it will be traced when it starts", kind, printable(word)),
       .hint = present.empty()
                   ? "if it does run, its runtime's files cannot be read: see docs/containers.md"
                   : fmt::format("of those that run, '{}' is the most alike", printable(nearest(word, candidates)))});
}

bool ContainerSelection::holds(const Container& container) const {
  return std::ranges::count(names_, container.name) != 0 || std::ranges::count(pods_, pod_of(container)) != 0 ||
         std::ranges::any_of(id_starts_, [&](const std::string& start) { return has_id_start(container, start); });
}

}  // namespace dio::capture
