// Which containers --container and --pod stand for.
#pragma once

#include <span>
#include <vector>

#include "capture/containers/runtimes.h"
#include "capture/options.h"

namespace dio::capture {

class ContainerSelection {
 public:
  // A word that is no running container's name can be the start of one's id. Fails if it is that of several.
  static Result<ContainerSelection> make(const Targets& targets, std::span<const Container> running);

  bool holds(const Container& container) const;
  // One for each word that no running container has.
  const std::vector<Error>& warnings() const { return warnings_; }

 private:
  Result<> add_container(std::string_view word, std::span<const Container> running);
  void add_pod(const std::string& word, std::span<const Container> running);
  void warn_of_absent(std::string_view kind, std::string_view word, const std::vector<std::string>& present);

  std::vector<std::string> names_;
  std::vector<std::string> id_starts_;
  std::vector<std::string> pods_;
  std::vector<Error> warnings_;
};

}  // namespace dio::capture
