// What a thread knows of its container beyond the id.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "dio/event.h"

namespace dio {

// In the order that they are stored.
inline constexpr std::array kContainerTexts = {&Thread::container_name, &Thread::container_image, &Thread::pod,
                                               &Thread::pod_namespace, &Thread::volumes};

struct Volume {
  std::string_view inside;
  std::string_view on_host;
};

// Both are for Thread::volumes.
void append_volume(std::string& volumes, const Volume& volume);
std::vector<Volume> split_volumes(std::string_view volumes);

// Where a container's path is on the host. Empty if it is in no volume.
std::string path_on_host(std::string_view volumes, std::string_view path);
// The trees in a container that show all or part of a tree of the host.
std::vector<std::string> paths_inside(std::string_view volumes, std::string_view host_tree);

}  // namespace dio
