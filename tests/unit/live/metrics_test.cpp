#include "base/text.h"
#include "growing.h"
#include "record/metrics_server.h"

namespace dio::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Metrics : public Growing {
 protected:
  std::string scrape(int64_t now_ns = 0) {
    for (bool more = true; more; more = tail.backlog() != 0) {
      must(tail.advance(1));
      metrics.add(tail, now_ns);
    }
    return metrics.text();
  }
  Event by(std::string process, std::string_view filesystem, uint64_t duration_ns = 1000) {
    Event event =
        make.call("write", 5,
                  make.keep(File{.path = "/x", .filesystem = filesystem, .type = FileType::file, .device_major = 4000}),
                  duration_ns);
    event.thread = make.keep(Thread{.pid = 1, .tid = 1, .process_name = make.keep(std::move(process))});
    return event;
  }

  live::Tail tail{open()};
  record::Metrics metrics;
};

TEST_F(Metrics, BucketsHoldTheirLimitAndNamesStayText) {
  Event failed = by("a\"\n\xff", "xfs", 1'000'001);
  failed.ret = -ENOSPC;
  append({by("a\"\n\xff", "xfs", 1'000'000), failed});
  const std::string text = scrape();
  const std::string labels = R"({call="write",process="a\"\\x0a\\xff",container="",mount="xfs")";
  for (const std::string& line : {"dio_calls_total" + labels + "} 2\n", "dio_written_bytes_total" + labels + "} 5\n",
                                  "dio_errors_total" + labels + ",error=\"ENOSPC\"} 1\n",
                                  "_bucket" + labels + ",le=\"0.0003\"} 0\n", "_bucket" + labels + ",le=\"0.001\"} 1\n",
                                  "_bucket" + labels + ",le=\"0.003\"} 2\n", "_sum" + labels + "} 0.002000001\n"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
}

TEST_F(Metrics, WhatIsNotStorageHasNoMount) {
  append({make.call("stat", 0, make.keep(File{.path = "/proc/self"})), make.call("read", 1, pipe)});
  const std::string text = scrape();
  for (const char* call : {"stat", "read"})
    EXPECT_THAT(text, testing::ContainsRegex(std::string("calls_total.call=\"") + call + "\"[^}]*mount=\"\""));
}

TEST_F(Metrics, LabelSetsAreBoundedAndStillAddUp) {
  constexpr size_t kNames = 5000;
  std::vector<Event> events;
  while (events.size() < kNames)
    events.push_back(by(std::to_string(events.size()), make.keep(std::to_string(events.size()))));
  append(events);
  const std::string text = scrape();
  size_t sets = 0;
  uint64_t calls = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("dio_calls_total")) continue;
    ++sets;
    calls += parse_integer<uint64_t>(line.substr(line.rfind(' ') + 1)).value_or(0);
  }
  EXPECT_EQ(sets, record::kMaxLabelSets + 1);
  EXPECT_EQ(calls, kNames);

  append({by("newcomer", "xfs")});
  EXPECT_THAT(scrape(kSecond), Not(HasSubstr("newcomer")));
  append({by("newcomer", "xfs")});
  EXPECT_THAT(scrape(record::kLabelSetLifeNs), HasSubstr("newcomer"));
}

TEST(ListenAddress, IsLoopbackUnlessItHasAHost) {
  const auto read = [](std::string_view text) {
    const auto address = record::parse_listen_address(text);
    return address ? address->host + " " + std::to_string(address->port) : "refused";
  };
  EXPECT_EQ(read("9464"), "127.0.0.1 9464");
  EXPECT_EQ(read(":9464\r"), "127.0.0.1 9464");
  EXPECT_EQ(read("0.0.0.0:1"), "0.0.0.0 1");
  EXPECT_EQ(read("[::1]:1"), "::1 1");
  for (const char* bad : {"", "localhost", "65536", "::1:80", "[]:80", "http://localhost:80"})
    EXPECT_EQ(read(bad), "refused") << bad;
}

}  // namespace
}  // namespace dio::test
