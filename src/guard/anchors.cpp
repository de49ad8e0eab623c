#include "guard/anchors.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/errors.h"
#include "base/escape.h"
#include "capture/loader.h"
#include "kernel/guard/abi.h"
#include "model/paths.h"

// It uses the types of kernel/guard/abi.h.
#include "dio_lsm.skel.h"

namespace dio::guard {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSearchedFiles = 100'000;
constexpr size_t kMaxHardLinks = 512;  // of each rule, so that all leave room for those that are made later

Fd open_path(const std::string& path, int flags = 0) { return Fd(open(path.c_str(), O_PATH | O_CLOEXEC | flags)); }

Error cannot_resolve(int code, std::string_view path) {
  return os_error(code, "cannot resolve the rule's path " + printable(path),
                  "the directory that holds it has to exist: make that first, or name one higher up");
}

}  // namespace

Result<> Anchors::add(const capture::RequestRule& rule, uint32_t bit) {
  for (const std::string& path : rule.outside) DIO_TRY(add_path(path, bit));
  if (rule.path.empty()) return {};
  DIO_TRY(add_path(rule.path, bit));
  if (rule.action != RuleAction::log && rule.path != "/") add_hard_links(rule.path, bit);
  return {};
}

Result<> Anchors::add_path(const std::string& path, uint32_t bit) {
  Fd file = open_path(path);
  if (!file && errno != ENOENT) return cannot_resolve(errno, path);
  if (file) DIO_TRY(add_inode(held_.emplace_back(std::move(file)), bit, false));
  if (path == "/") return {};

  Fd directory = open_path(std::string(directory_of(path)), O_DIRECTORY);
  if (!directory) return cannot_resolve(errno, path);
  DIO_TRY(add_inode(held_.emplace_back(std::move(directory)), 0, true));
  dio_entry_name key{.directory = skeleton_->bss->control.inode};
  path.copy(key.name, sizeof key.name - 1, path.rfind('/') + 1);
  const int names = bpf_map__fd(skeleton_->maps.entry_names);
  uint32_t rules = 0;
  bpf_map_lookup_elem(names, &key, &rules);
  rules |= bit;
  if (bpf_map_update_elem(names, &key, &rules, BPF_ANY) == 0) return {};
  return capture::kernel_refused(errno, "cannot fill a BPF map");
}

Result<> Anchors::add_inode(const Fd& file, uint32_t bit, bool has_names) const {
  DIO_TRY(capture::run_program(skeleton_->progs.identify_file, static_cast<uint64_t>(file.get())));
  const dio_inode_id& key = skeleton_->bss->control.inode;
  const int anchors = bpf_map__fd(skeleton_->maps.anchors);
  dio_anchor anchor{};
  bpf_map_lookup_elem(anchors, &key, &anchor);
  anchor.rules |= bit;
  if (has_names) anchor.has_names = 1;
  if (bpf_map_update_elem(anchors, &key, &anchor, BPF_ANY) == 0) return {};
  return capture::kernel_refused(errno, "cannot fill a BPF map");
}

// A file's other names can be anywhere, so each that has some is an anchor of its own.
void Anchors::add_hard_links(const std::string& directory, uint32_t bit) {
  std::error_code problem;
  if (!fs::is_directory(directory, problem)) return;
  size_t searched = 0;
  size_t links = 0;
  fs::recursive_directory_iterator entry(directory, problem);
  for (; !problem && entry != end(entry) && searched < kMaxSearchedFiles && links < kMaxHardLinks;
       entry.increment(problem)) {
    ++searched;
    std::error_code gone;
    if (entry->is_symlink(gone) || entry->is_directory(gone) || entry->hard_link_count(gone) == 1) continue;
    const Fd file = open_path(entry->path(), O_NOFOLLOW);
    if (file && !add_inode(file, bit, false)) break;
    ++links;
  }
  if (!problem && entry == end(entry)) return;
  warnings_.push_back(
      {.context = fmt::format("a hard link from elsewhere to a file in {} may escape its rule", printable(directory)),
       .cause = problem ? problem.message()
                        : fmt::format("the search ends after {} files or {} links", kMaxSearchedFiles, kMaxHardLinks),
       .hint = "give the rule a smaller directory, or allow the others with 'outside'"});
}

}  // namespace dio::guard
