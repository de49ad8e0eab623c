// Runs every CALL_CASE through the real kernel, with both builds of the kernel programs.
#include <set>

#include "capture/kernel_settings.h"
#include "stage.h"

namespace dio::test {

void PrintTo(const CallCase& call, std::ostream* out) { *out << call.name; }

namespace {

class EveryField : public KernelTest, public testing::WithParamInterface<std::tuple<CallCase, bool>> {};

TEST_P(EveryField, IsRight) {
  const auto& [call, direct_loads] = GetParam();
  if (call.number == kNoSuchCall) {
    EXPECT_EQ(capture::syscall_number(call.name), std::nullopt);
    return;
  }
  Stage(Tracer::shared(direct_loads)).check(call.name, call.number, call.category, call.body);
}

std::string name_of(const testing::TestParamInfo<EveryField::ParamType>& info) {
  return std::string(std::get<0>(info.param).name) + (std::get<1>(info.param) ? "" : "_with_probe_reads");
}

INSTANTIATE_TEST_SUITE_P(Calls, EveryField, testing::Combine(testing::ValuesIn(call_cases()), testing::Bool()),
                         name_of);

TEST(CallTable, EveryRowHasACase) {
  std::set<std::string_view> tested;
  for (const CallCase& call : call_cases()) tested.insert(call.name);
  for (const CallSpec& call : calls()) {
    // For the others, see request_table_test.cpp and ../waits/faults_test.cpp.
    if (call.source != Source::syscall && call.source != Source::process) continue;
    EXPECT_TRUE(tested.contains(call.name)) << "add a CALL_CASE for " << call.name;
  }
}

}  // namespace

}  // namespace dio::test
