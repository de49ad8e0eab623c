// The viewer's queries, answered from a real trace.
#include <fmt/core.h>

#include "analysis/explore/file_explorer.h"
#include "fuzzer.h"
#include "support/files.h"
#include "viewer/routes.h"

namespace dio::fuzz {
namespace {

// Offers the format's sample as "t".
class SampleProvider final : public viewer::TraceProvider {
 public:
  bool remote() const override { return false; }
  Result<std::vector<viewer::TraceListing>> list() override { return std::vector<viewer::TraceListing>{{.name = "t"}}; }
  Result<std::shared_ptr<explore::Explorer>> open(const std::string& name) override {
    return name == "t" ? explorer_ : nullptr;
  }
  Result<Report> report(const std::string& /*name*/) override { return Report{}; }

 private:
  std::shared_ptr<explore::Explorer> explorer_ = *explore::open_file(test::source_path("tests/samples/format-1.dio"));
};

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      "t",
      R"({"trace":"t","with":"t","by":"path","limit":3})",
      R"({"trace":"t","with":"t"})",
      R"({"trace":"t","sequence":3})",
      R"({"trace":"t","from":-7,"to":900000000,"bucket_ns":50000000})",
      R"({"trace":"t","by":"bytes","selection":{"offset_from":0,"offset_to":9,"file":[{"field":"tag","values":[""]}]}})",
      R"({"trace":"t","group":["path"],"path_depth":2,"waits":true,"selection":{"waited":"cpu"}})",
      R"({"trace":"t","group":["tag"],"first":true,"selection":{"except":[{"group":["call","path"],"keys":[["read",""]]}]}})",
      R"({"trace":"t","overlapping":true,"selection":{"from":5000,"to":6000}})",
      R"({"trace":"t","bucket_ns":1000000,"percentiles":true,"selection":{"from":-5,"to":900000000}})",
      R"({"trace":"t","bucket_ns":1000000,"offsets":true,"offset_step":4096,"group":["offset"]})",
      R"({"trace":"t","order":"latency","limit":5,"after":"1000_3","selection":{"min_latency_ns":10}})",
      R"({"trace":"t","order":"time","selection":{"path_within":"/tmp","path_contains":"\\xff","sequences":[1,2]}})"};
  for (const std::string_view field : stats::dimension_names()) {
    all.push_back(fmt::format(R"({{"trace":"t","group":["{0}","call"],"limit":3,"selection":{{"where":[)"
                              R"({{"field":"{0}","values":["read","512",""],"not":true}}]}}}})",
                              field));
  }
  for (const std::string_view metric : stats::kMetricNames) {
    all.push_back(fmt::format(R"({{"trace":"t","group":["path"],"percentiles":true,"order":"{}"}})", metric));
  }
  return all;
}

void try_input(std::string_view input) {
  static SampleProvider provider;
  static viewer::Routes routes(provider);
  for (const viewer::Routes::Route& route : viewer::Routes::all()) {
    const viewer::Reply reply = routes.ask(route, input);
    require(reply.status < 500, "a query is answered or blamed", reply.json);
    require_json(reply.json);
  }
}

}  // namespace dio::fuzz
