// Stacks in a trace file. trace_test.cpp has the round trip of random ones.
#include "store/block_builder.h"
#include "store/block_decoder.h"
#include "store/late_names.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/traces/synthetic.h"

namespace dio::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StoredStacks : public testing::Test {
 protected:
  Event with(std::vector<Frame> frames) {
    Event event = make.call("read", 1);
    event.stack = make.stack(std::move(frames));
    event.stack_weight = 3;
    return event;
  }

  Result<> decode(store::SealedBlock sealed) {
    block.storage().sealed = std::move(sealed);
    return store::decode_block(block.storage());
  }

  EventMaker make;
  Block block;
};

TEST_F(StoredStacks, LeaveTheColumnsAsAReaderWithoutThemKnowsThem) {
  Event event = with({{"f"}});
  const store::SealedBlock sealed = seal({&event, 1});
  event.stack_weight = 0;
  const store::SealedBlock plain = seal({&event, 1});
  std::string raw;
  std::string plain_raw;
  ASSERT_GT(sealed.payload.size(), plain.payload.size());
  ASSERT_TRUE(store::Decompressor().decompress(sealed, raw) && store::Decompressor().decompress(plain, plain_raw));
  EXPECT_EQ(raw, plain_raw);
}

TEST_F(StoredStacks, AreCutToTheLimits) {
  const std::string name(5000, 'x');
  const Event event = with(std::vector<Frame>(300, {name}));
  must(decode(seal({&event, 1})));
  const Stack& stack = *block.events()[0].stack;
  EXPECT_TRUE(stack.truncated);
  EXPECT_EQ(stack.frames.size(), kMaxStackFrames);
  EXPECT_EQ(stack.frames[0].function.size(), store::kMaxFrameNameBytes);
}

TEST_F(StoredStacks, FillABlockBeforeOneIsDropped) {
  store::BlockBuilder builder;
  for (uint32_t line = 0; !builder.full(); ++line)
    builder.add(with(std::vector<Frame>(kMaxStackFrames, {.line = line})));
  must(decode(builder.seal()));
  EXPECT_EQ(block.stacks().size(), block.events().size());
  EXPECT_LT(block.events().size(), 1024);
}

TEST_F(StoredStacks, ThatPointOutsideTheirTablesAreRefused) {
  using namespace std::string_view_literals;
  const Event event = make.call("read", 1);
  const auto decode_section = [&](std::string_view section) {
    store::SealedBlock sealed = seal({&event, 1});
    store::Compressor compressor;
    store::append_stack_section({&section, 1}, compressor, sealed);
    return decode(sealed).ok();
  };
  // A text, a frame, a stack and an event. Then each with an index that is one too high.
  const std::string_view whole = "\1\1f\1\0\0\0\0\0\0\1\2\0\0\1\1"sv;
  EXPECT_TRUE(decode_section(whole));
  for (const size_t index : {4U, 12U, 13U, 15U}) {
    std::string broken(whole);
    ++broken[index];
    EXPECT_FALSE(decode_section(broken)) << index;
  }
}

TEST_F(StoredStacks, GetTheNamesThatComeLater) {
  const TempDir folder;
  auto writer = must(store::TraceWriter::create({.path = folder / "trace"}, make_info()));
  Event event = with({{.late_name = 7}, {.late_name = 8}});
  append_events(writer, {&event, 1});
  TraceReader reader = must(TraceReader::open(folder / "trace"));
  EXPECT_THAT(dump(reader), ElementsAre(HasSubstr("[{},{}]")));
  for (auto& names : store::seal_late_names(std::array{store::LateName{7, "Log.write"}}))
    must(writer.append(names, {}));
  must(reader.refresh());
  EXPECT_THAT(dump(reader), ElementsAre(HasSubstr(R"([{"function":"Log.write"},{}])")));
  EXPECT_THAT(reader.health().skipped, testing::IsEmpty());
}

}  // namespace
}  // namespace dio::test
