#include "model/paths.h"

#include <algorithm>

namespace dio {

void join_path(std::string& out, std::string_view directory, std::string_view given) {
  out.assign(given.starts_with('/') || directory == "/" ? std::string_view{} : directory);
  bool leading = true;
  while (!given.empty()) {
    const std::string_view component = given.substr(0, given.find('/'));
    given.remove_prefix(std::min(component.size() + 1, given.size()));
    if (component.empty() || component == ".") continue;
    if (leading && component == "..") {
      const size_t slash = out.rfind('/');
      out.resize(slash == std::string::npos ? 0 : slash);
      continue;
    }
    leading = false;
    out += '/';
    out += component;
  }
  if (out.empty()) out += '/';
}

bool is_within(std::string_view path, std::string_view tree) {
  return path.starts_with(tree) && (path.size() == tree.size() || tree == "/" || path[tree.size()] == '/');
}

std::string_view directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : std::max<size_t>(slash, 1));
}

std::string_view cut_path(std::string_view path, size_t depth) {
  if (depth == 0 || !path.starts_with('/')) return path;
  size_t slash = 0;
  for (; depth != 0 && slash != std::string_view::npos; --depth) slash = path.find('/', slash + 1);
  return slash != std::string_view::npos ? path.substr(0, slash + 1) : path;
}

}  // namespace dio
