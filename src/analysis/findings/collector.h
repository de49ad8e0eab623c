// Gathers one detector's findings in bounded memory, and makes one of each habit of each program.
#pragma once

#include <map>

#include "analysis/findings/detector.h"

namespace dio {

class Collector {
 public:
  Collector(const DetectorSpec& spec, std::span<const Acceptance> accepted) : spec_(spec), accepted_(accepted) {}

  void add(Finding finding);
  std::vector<Finding> take();

 private:
  // The findings of one program, level and cause.
  struct Habit {
    std::vector<Finding> apart;  // by path, until there are enough to merge
    std::optional<Finding> merged;
    findings::CommonPath common;
    HashSet<uint64_t> paths;  // of the first few thousand files
  };
  // Accepted, level, cause, program and top directory.
  using Key = std::tuple<bool, Severity, std::optional<Resource>, uint32_t, uint64_t>;

  void add_to(Habit& habit, Finding finding) const;

  const DetectorSpec& spec_;
  std::span<const Acceptance> accepted_;
  std::map<Key, Habit> habits_;
};

}  // namespace dio
