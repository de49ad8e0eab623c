#include "model/containers.h"

#include <optional>

#include "base/text.h"
#include "model/paths.h"

namespace dio {
namespace {

// `path` lies within `from`.
std::string move_path(std::string_view path, std::string_view from, std::string_view to) {
  const std::string_view rest = path.substr(from.size());
  std::string moved;
  join_path(moved, to, rest.substr(rest.starts_with('/') ? 1 : 0));
  return moved;
}

}  // namespace

void append_volume(std::string& volumes, const Volume& volume) {
  for (const std::string_view path : {volume.inside, volume.on_host}) {
    std::string plain;
    join_path(plain, "/", path.substr(0, path.find('\0')));
    volumes += plain + '\0';
  }
}

std::vector<Volume> split_volumes(std::string_view volumes) {
  const std::vector<std::string_view> paths = split(volumes, '\0');
  std::vector<Volume> all;
  for (size_t index = 0; index + 2 < paths.size(); index += 2) {
    if (paths[index].starts_with('/') && paths[index + 1].starts_with('/'))
      all.push_back({paths[index], paths[index + 1]});
  }
  return all;
}

std::string path_on_host(std::string_view volumes, std::string_view path) {
  std::optional<Volume> innermost;
  for (const Volume& volume : split_volumes(volumes)) {
    if (is_within(path, volume.inside) && (!innermost || volume.inside.size() >= innermost->inside.size()))
      innermost = volume;
  }
  return innermost ? move_path(path, innermost->inside, innermost->on_host) : std::string();
}

std::vector<std::string> paths_inside(std::string_view volumes, std::string_view host_tree) {
  std::vector<std::string> trees;
  for (const Volume& volume : split_volumes(volumes)) {
    if (is_within(volume.on_host, host_tree)) {
      trees.emplace_back(volume.inside);
    } else if (is_within(host_tree, volume.on_host)) {
      trees.push_back(move_path(host_tree, volume.on_host, volume.inside));
    }
  }
  return trees;
}

}  // namespace dio
