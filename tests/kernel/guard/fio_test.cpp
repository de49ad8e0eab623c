// A real program under the policy made from its own trace.
#include "support/cli/fixture.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

TEST_F(Recording, FioRunsUnderThePolicyOfItsOwnTrace) {
  DIO_NEEDS(installed("fio"), "fio");
  const Words fio{
      "--",          "fio",         "--name=job",      "--ioengine=io_uring", "--rw=randwrite",      "--size=1m",
      "--iodepth=4", "--fixedbufs", "--registerfiles", "--verify=crc32c",     "--output-format=json"};
  ASSERT_EQ(dio(Words{"record"} + fio).status, 0);
  const Finished policy = dio({"policy"});
  EXPECT_THAT(policy.out, HasSubstr("allow = [\"read_fixed\", \"write_fixed\"]\nallow-flags = [\"fixed_file\"]\n"));
  EXPECT_THAT(policy.out, HasSubstr("\"register_buffers\""));
  EXPECT_THAT(policy.err, HasSubstr("they will be denied: single_issuer, defer_taskrun"));
  put_file(folder / "fio.toml", policy.out);

  const Finished guarded = dio(Words{"record", "-u", "root", "--guard", "fio.toml"} + fio);
  ASSERT_EQ(guarded.status, 0) << guarded.err;
  const Fields report = parse_fields(guarded.out);
  EXPECT_EQ(number(report, "jobs.0.write.io_bytes"), 1 << 20);
  EXPECT_EQ(number(report, "jobs.0.read.io_bytes"), 1 << 20);
  EXPECT_EQ(call_counts(summary())["write_fixed"], 256);
  EXPECT_THAT(policy.out, HasSubstr("# outside = [\"" + folder.path() + "\"]"));
  EXPECT_EQ(dio({"policy"}).out, policy.out);
  EXPECT_EQ(dio({"policy", "--dry-run", "fio.toml"}).status, 0);

  EXPECT_NE(dio(Words{"record", "-u", "root", "--guard", "fio.toml"} + fio + Words{"--fixedbufs=0"}).status, 0);
}

}  // namespace
}  // namespace dio::test
