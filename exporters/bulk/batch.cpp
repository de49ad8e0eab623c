#include "bulk/batch.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace dio::bulk {
namespace {

constexpr std::string_view kBeforeIndex = R"({"create":{"_index":")";
constexpr std::string_view kBeforeId = R"(","_id":")";
constexpr std::string_view kAfterId = "\"}}\n";

}  // namespace

Batch::Batch(size_t capacity) : capacity_(capacity) { body_.reserve(capacity); }

size_t Batch::cost(const Document& document) {
  return kBeforeIndex.size() + document.index.size() + kBeforeId.size() + document.id.size() + kAfterId.size() +
         document.source.size() + 1 + sizeof(Item);
}

void Batch::add(uint64_t position, const Document& document) {
  const auto here = [&] { return static_cast<uint32_t>(body_.size()); };
  const uint32_t begin = here();
  body_.append(kBeforeIndex).append(document.index).append(kBeforeId).append(document.id).append(kAfterId);
  const uint32_t source = here();
  body_.append(document.source).push_back('\n');
  items_.push_back({position, begin, source, here(), false});
}

void Batch::clear() {
  body_.clear();
  items_.clear();
  first_ = 0;
}

std::span<Batch::Item> Batch::front(size_t bytes) {
  const std::span<Item> left = std::span(items_).subspan(first_);
  const uint32_t begin = left.front().begin;
  return {left.begin(), std::partition_point(left.begin() + 1, left.end(),
                                             [&](const Item& item) { return item.end - begin <= bytes; })};
}

std::string_view Batch::body(std::span<const Item> items) const {
  return std::string_view(body_).substr(items.front().begin, items.back().end - items.front().begin);
}

std::string_view Batch::source(const Item& item) const {
  return std::string_view(body_).substr(item.source, item.end - item.source - 1);
}

// The survivors slide towards the unsent rest, which keeps the body in one piece without moving that rest.
void Batch::drop_settled(std::span<Item> items) {
  first_ += items.size();
  uint32_t gap = 0;
  for (const Item item : std::views::reverse(items)) {
    if (item.settled) {
      gap += item.end - item.begin;
      continue;
    }
    if (gap != 0) std::memmove(&body_[item.begin + gap], &body_[item.begin], item.end - item.begin);
    items_[--first_] = {item.position, item.begin + gap, item.source + gap, item.end + gap, false};
  }
}

}  // namespace dio::bulk
