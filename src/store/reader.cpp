#include "dio/reader.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "base/errors.h"
#include "store/block_decoder.h"
#include "store/index.h"
#include "store/late_names.h"
#include "store/sample_block.h"

namespace dio {

struct TraceReader::State {
  explicit State(store::BlockFile opened) : file(std::move(opened)) {}

  store::BlockFile file;
  store::Index index;
  std::vector<BlockInfo> blocks;
  std::vector<BlockInfo> sample_blocks;
  store::LateNames late_names;
  uint64_t late_names_read = 0;  // the number of their last block
  std::mutex mutex;
  std::unordered_set<uint64_t> vanished;  // the numbers of listed blocks that were gone when read
  std::set<std::string> skipped;
};

TraceReader::TraceReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
TraceReader::TraceReader(TraceReader&&) noexcept = default;
TraceReader& TraceReader::operator=(TraceReader&&) noexcept = default;
TraceReader::~TraceReader() = default;

Result<TraceReader> TraceReader::open(const std::string& path) {
  DIO_ASSIGN(store::BlockFile file, store::BlockFile::open(path));
  TraceReader reader(std::make_unique<State>(std::move(file)));
  DIO_TRY(reader.refresh());
  return reader;
}

Result<> TraceReader::refresh() {
  DIO_TRY(state_->index.update(state_->file));
  state_->blocks.clear();
  state_->sample_blocks.clear();
  for (const auto& entry : state_->index.entries()) {
    if (entry.kind == store::BlockKind::events && entry.events != 0) state_->blocks.push_back(entry);
    if (entry.kind == store::BlockKind::samples) state_->sample_blocks.push_back(entry);
    if (entry.kind != store::BlockKind::late_names || entry.number <= state_->late_names_read) continue;
    store::SealedBlock sealed;
    DIO_ASSIGN(const bool intact, state_->file.read(entry.position, sealed));
    if (intact && sealed.header.number == entry.number && !state_->late_names.add(sealed))
      return store::malformed_block();
    state_->late_names_read = entry.number;
  }
  const uint64_t oldest = state_->blocks.empty() ? UINT64_MAX : state_->blocks.front().number;
  std::erase_if(state_->vanished, [&](uint64_t number) { return number < oldest; });
  return {};
}

void TraceReader::forget_before(uint64_t number) {
  state_->index.forget_before(number);
  if (state_->index.entries().empty()) return;
  const uint64_t oldest = state_->index.entries().front().number;
  for (auto* blocks : {&state_->blocks, &state_->sample_blocks})
    blocks->erase(blocks->begin(), std::ranges::lower_bound(*blocks, oldest, {}, &BlockInfo::number));
}

const TraceInfo& TraceReader::info() const { return state_->index.info(); }
std::span<const BlockInfo> TraceReader::blocks() const { return state_->blocks; }

TraceHealth TraceReader::health() const {
  TraceHealth health = state_->index.health(state_->file);
  const std::scoped_lock lock(state_->mutex);
  health.skipped.insert(health.skipped.end(), state_->skipped.begin(), state_->skipped.end());
  const bool circular = state_->index.circular();
  for (const BlockInfo& block : state_->blocks) {
    if (!state_->vanished.contains(block.number)) continue;
    health.events -= block.events;
    health.lost[circular ? Loss::overwritten : Loss::damaged] += block.events;
  }
  if (!circular && !state_->vanished.empty()) health.damage.emplace_back("the file changed while it was being read");
  return health;
}

Result<> TraceReader::read(const BlockInfo& block, Block& into) const {
  Block::Storage& storage = into.storage();
  DIO_ASSIGN(const bool intact, state_->file.read(block.position, storage.sealed));
  const store::BlockHeader& header = storage.sealed.header;
  if (intact && header.number == block.number && header.events == block.events) {
    DIO_TRY(store::decode_block(storage));
    state_->late_names.apply(storage.stacks.frames);
    const std::scoped_lock lock(state_->mutex);
    if (state_->skipped.size() < store::kMaxSkipped) state_->skipped.merge(storage.skipped);
    return {};
  }
  storage.events.clear();
  const std::scoped_lock lock(state_->mutex);
  state_->vanished.insert(block.number);
  return {};
}

std::span<const BlockInfo> TraceReader::sample_blocks() const { return state_->sample_blocks; }

Result<std::vector<Sample>> TraceReader::read_samples(const BlockInfo& block) const {
  store::SealedBlock sealed;
  DIO_ASSIGN(const bool intact, state_->file.read(block.position, sealed));
  if (!intact || sealed.header.number != block.number) return std::vector<Sample>();
  const std::scoped_lock lock(state_->mutex);
  return store::decode_samples(sealed, state_->skipped);
}

void TraceReader::leave_cache(const BlockInfo& block) const { state_->file.leave_cache(block.position); }

Result<> TraceReader::read_in_flight(Block& into) const {
  if (const auto& newest = state_->index.in_flight()) return read(*newest, into);
  into.storage().events.clear();
  return {};
}

}  // namespace dio
