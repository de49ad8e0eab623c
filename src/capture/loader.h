// libbpf's calls, with errors that say what to do.
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cerrno>
#include <functional>
#include <map>

#include "dio/result.h"

namespace dio::capture {

Error kernel_refused(int code, std::string what);

// Keeps them off standard error from now on, and at hand for load_skeleton's error.
void collect_libbpf_warnings();
Result<> load_skeleton(bpf_object_skeleton& skeleton);

template <class Key = uint64_t, class Value = uint8_t>
Result<> fill(bpf_map* map, const std::map<Key, Value>& entries) {
  for (const auto& [key, value] : entries) {
    if (bpf_map_update_elem(bpf_map__fd(map), &key, &value, BPF_ANY) != 0)
      return kernel_refused(errno, "cannot fill a BPF map");
  }
  return {};
}

Result<> run_program(const bpf_program* program, uint64_t argument = 0);
// Walks the tasks, a few at a time, and calls `drain` after each step.
Result<> iterate(const bpf_link* iterator, const std::function<void()>& drain);

}  // namespace dio::capture
