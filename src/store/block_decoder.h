// Turns a stored block back into events.
#pragma once

#include <set>
#include <vector>

#include "dio/reader.h"
#include "store/compression.h"
#include "store/stack_section.h"

namespace dio {

struct Block::Storage {
  store::SealedBlock sealed;
  std::string raw;  // what the names point into
  std::vector<const Call*> calls;
  std::vector<Thread> threads;
  std::vector<File> files;
  std::vector<std::string_view> texts;
  std::vector<Argument> arguments;
  store::BlockStacks stacks;
  std::vector<Event> events;
  std::set<std::string> skipped;  // as in TraceHealth
  store::Decompressor decompressor;
};

namespace store {

// Decodes `block.sealed`, which need not be well formed. After an error the block has no events.
Result<> decode_block(Block::Storage& block);
Error malformed_block();

}  // namespace store
}  // namespace dio
