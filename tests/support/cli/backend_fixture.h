// Runs dio-trace against a shared search server, under names that are the test's own and are cleaned up.
#pragma once

#include "base/units.h"
#include "dio/bulk.h"
#include "elastic/catalog/removal.h"
#include "support/cli/fixture.h"
#include "support/servers/backends.h"
#include "support/traces/synthetic.h"

namespace dio::test {

class OnBackend : public Recording, public testing::WithParamInterface<std::string> {
 protected:
  // Only the tests that record need the kernel.
  void need_recording() { Recording::SetUp(); }

  void SetUp() override {
    DIO_NEEDS(!url.empty(), GetParam() + "; scripts/test starts it");
    client.emplace(must(bulk::Client::open({.urls = {url}})));
  }

  void TearDown() override {
    if (!client) return;
    for (const std::string& each : names) {
      if (const auto removal = elastic::plan_removal(*client, each, true))
        std::ignore = elastic::remove_trace(*client, *removal);
      for (const char* path : {"/dio-events-", "/dio-rollups-", "/dio-traces/_doc/"}) ask("DELETE", path + each);
    }
  }

  std::string new_name() { return names.emplace_back(unique_name("cli")); }
  bulk::Response ask(const std::string& method, const std::string& path, const std::string& body = {}) {
    return must(client->request(method, path, body));
  }
  bool exists(const std::string& path) { return ask("GET", path).ok(); }
  elastic::CatalogEntry entry(const std::string& of) { return must(elastic::Catalog(*client).require(of)); }
  Finished there(const Words& words) const { return dio(words + Words{"--es", url}); }

  void ship(const Words& words) const {
    const Finished finished = there(Words{"export"} + words);
    if (finished.status != 0) throw std::runtime_error(finished.err);
  }

  // Reads and writes by turns.
  void write_small_trace(const std::string& file, size_t count = 10, const TraceInfo& info = make_info()) {
    std::vector<Event> all;
    while (all.size() < count) all.push_back(maker.call(all.size() % 2 == 0 ? "read" : "write", 1, maker.file("/x")));
    write_trace(folder / file, all, 100, {}, info);
  }

  std::string shown(const Words& words) const {
    const Finished finished = dio(Words{"show", "--format", "json"} + words);
    if (finished.status != 0 || finished.out.empty()) throw std::runtime_error("show gave nothing: " + finished.err);
    return finished.out;
  }

  const std::string url = backend_url(GetParam());
  std::optional<bulk::Client> client;
  std::vector<std::string> names;
  const std::string name = new_name();
  EventMaker maker;
};

}  // namespace dio::test
