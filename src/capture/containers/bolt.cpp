#include "capture/containers/bolt.h"

#include "base/units.h"
#include "store/bytes.h"

namespace dio::capture {
namespace {

using store::load;

struct PageHeader {
  uint64_t number;
  uint16_t kind;
  uint16_t elements;
  uint32_t further_pages;
};
constexpr uint16_t kBranch = 1;
constexpr uint16_t kLeaf = 2;

// Pages 0 and 1 hold one each, and commits take turns.
struct Meta {
  PageHeader header;
  uint32_t magic, version, page_bytes, flags;
  uint64_t root, sequence, free_list, pages, transaction;
};
constexpr uint32_t kMagic = 0xED0CDAED;

// A key lies `position` bytes after its element's start, and a value after its key.
struct Branch {
  uint32_t position, key_bytes;
  uint64_t page;
};
struct Leaf {
  uint32_t flags, position, key_bytes, value_bytes;
};

// A bucket's value is its root page and a sequence number. A small one has root 0, and then its only page.
constexpr size_t kBucketBytes = 16;

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

class Database {
 public:
  explicit Database(const Fd& file) : file_(file), meta_(load<Meta>(read(0, sizeof(Meta)), 0)) {
    const auto other = load<Meta>(read(meta_.page_bytes, sizeof(Meta)), 0);
    if (other.magic == kMagic && other.transaction > meta_.transaction) meta_ = other;
  }

  std::string root() const { return meta_.magic == kMagic ? page(meta_.root) : ""; }

  std::string open_bucket(std::string_view value) const {
    const auto root = load<uint64_t>(value, 0);
    return root != 0 ? page(root) : std::string(part_of(value, kBucketBytes, value.size()));
  }

  std::string find(std::string node, std::string_view key) const {
    constexpr int kMaxDepth = 16;
    for (int depth = 0; depth < kMaxDepth && load<PageHeader>(node, 0).kind == kBranch; ++depth)
      node = page(child_for(node, key));
    const auto header = load<PageHeader>(node, 0);
    for (size_t index = 0; header.kind == kLeaf && index < header.elements; ++index) {
      const size_t at = sizeof header + index * sizeof(Leaf);
      const auto leaf = load<Leaf>(node, at);
      if (part_of(node, at + leaf.position, leaf.key_bytes) == key)
        return std::string(part_of(node, at + leaf.position + leaf.key_bytes, leaf.value_bytes));
    }
    return {};
  }

 private:
  static uint64_t child_for(std::string_view node, std::string_view key) {
    uint64_t child = 0;
    for (size_t index = 0; index < load<PageHeader>(node, 0).elements; ++index) {
      const size_t at = sizeof(PageHeader) + index * sizeof(Branch);
      const auto branch = load<Branch>(node, at);
      if (part_of(node, at + branch.position, branch.key_bytes) <= key) child = branch.page;
    }
    return child;
  }

  std::string read(uint64_t offset, uint64_t size) const {
    std::string bytes(std::min<uint64_t>(size, 4 * kMiB), '\0');
    const auto got = read_at(file_.get(), bytes, offset);
    bytes.resize(got ? *got : 0);
    return bytes;
  }

  std::string page(uint64_t number) const {
    const auto header = load<PageHeader>(read(number * meta_.page_bytes, sizeof(PageHeader)), 0);
    return read(number * meta_.page_bytes, (uint64_t{header.further_pages} + 1) * meta_.page_bytes);
  }

  const Fd& file_;
  Meta meta_;
};

}  // namespace

std::string read_bolt_value(const Fd& file, std::initializer_list<std::string_view> path) {
  const Database database(file);
  std::string value;
  for (const std::string_view& key : path)
    value = database.find(&key == path.begin() ? database.root() : database.open_bucket(value), key);
  return value;
}

}  // namespace dio::capture
