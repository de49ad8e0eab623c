// Gathers events into the columns of one block. Once warm, it allocates only when a block is sealed.
#pragma once

#include <array>
#include <vector>

#include "dio/event.h"
#include "store/compression.h"
#include "store/dictionary.h"
#include "store/format.h"
#include "store/stack_section.h"

namespace dio::store {

class BlockBuilder {
 public:
  // Where an event's thread and files are in this block. They hold until it is sealed; 0 is no file.
  struct Indexes {
    uint32_t thread = 0;
    uint32_t file = 0;
    uint32_t file2 = 0;
  };

  // The writer numbers the events, unless `keep_sequences` says that they have their numbers.
  explicit BlockBuilder(bool keep_sequences = false);

  void add(const Event& event);

  // For a caller that remembers indexes, and so spares the look-ups. The event's own pointers to them are not read,
  // nor is its stack.
  uint32_t intern(const Thread& thread);
  uint32_t intern(const File& file);
  void add(const Event& event, const Indexes& indexes);

  // Makes blocks of about `bytes` at most, for a file that is too small for full ones.
  void limit_to(uint64_t bytes);

  uint32_t size() const { return header_.events; }
  bool full() const { return header_.events >= full_events_ || name_bytes_ >= full_name_bytes_; }

  // Compresses the events and starts afresh.
  SealedBlock seal(BlockKind kind = BlockKind::events, int64_t clock_offset_ns = 0);

 private:
  // Larger blocks compress no better, and would not fit a core's cache when read.
  uint64_t full_events_ = 16384;
  uint64_t full_name_bytes_ = 1U << 20;

  ByteWriter& column(ColumnId id) { return columns_[static_cast<size_t>(id)]; }
  uint32_t finish_entry(Dictionary& dictionary);
  void introduce(const Call& call);
  void add_arguments(std::span<const Argument> arguments);

  bool keep_sequences_;
  BlockHeader header_;
  Dictionary threads_;
  Dictionary files_;
  Dictionary texts_;
  Dictionary containers_;
  std::vector<uint32_t> thread_containers_;  // by thread: the index + 1, or 0
  StackWriter stacks_;
  size_t name_bytes_ = 0;
  std::vector<uint32_t> call_indexes_;  // by Call::id: the index + 1, or 0
  uint32_t call_count_ = 0;
  std::array<ByteWriter, kColumns> columns_;
  uint64_t last_end_ = 0;
  uint64_t last_sequence_ = 0;
  std::vector<uint64_t> next_offsets_{0};  // by file: where a sequential reader or writer would go on
  Compressor compressor_;
};

}  // namespace dio::store
