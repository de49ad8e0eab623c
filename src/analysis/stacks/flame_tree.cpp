#include "analysis/stacks/flame_tree.h"

#include "base/capped.h"

namespace dio {
namespace {

void add_rows(FlameNode& root, const Profile& profile, size_t side) {
  for (const Profile::Row& row : profile.rows) {
    FlameNode* node = &root;
    add_capped(root.totals[side], row.value);
    for (const Level& level : levels_of(row)) {
      node = &node->children.try_emplace(level.name, FlameNode{level.kind}).first->second;
      add_capped(node->totals[side], row.value);
      if (row.value > node->largest_row) std::tie(node->frame, node->largest_row) = std::pair(level.frame, row.value);
    }
    add_capped(node->own[side], row.value);
  }
}

// Each stack is as wide as on its larger side, so that code which has gone still shows.
double measure_width(FlameNode& node) {
  node.width = static_cast<double>(std::max(node.own[0], node.own[1]));
  for (auto& [name, child] : node.children) node.width += measure_width(child);
  return node.width;
}

}  // namespace

FlameNode flame_tree(const Profile& profile, const Profile* before) {
  FlameNode root;
  add_rows(root, profile, 1);
  if (before != nullptr) add_rows(root, *before, 0);
  measure_width(root);
  return root;
}

}  // namespace dio
