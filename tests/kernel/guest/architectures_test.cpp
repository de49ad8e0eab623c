// The static executables of both architectures, each in its guest. They record alike, and read each other's traces.
#include <filesystem>

#include "support/cli/fixture.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

// Prints a new trace, and then what the readers make of the one that it is given.
constexpr const char* kScript = R"sh(set -e
  "$0" record -q -- sh -c 'dd if=/dev/zero of=direct bs=4096 count=3 oflag=direct conv=fsync; ls; mv direct moved' >log 2>&1 ||
    cat log
  uuencode -m trace.dio - | sed '1d;$d' | tr -d '\n'
  echo
  sh -c "$2" "$0" "$1")sh";
constexpr const char* kReaders = R"sh(export TZ=UTC
  "$0" show -k "$1"; "$0" show --format json "$1"; "$0" summary --json "$1"; "$0" report "$1")sh";

class Architectures : public Cli {
 protected:
  // Leaves the guest's own trace in MACHINE.dio.
  std::string record_and_read(const std::string& machine, const std::string& trace) const {
    const std::string executable = source_path("build/dio-trace-" + machine);
    const Finished guest =
        run(Words{source_path("scripts/guest"), "6.12"} + (machine == "aarch64" ? Words{"--arm64"} : Words{}) +
            Words{"--with", executable, "--with", trace, "--", "sh", "-c", kScript, executable, trace, kReaders});
    if (guest.status != 0) throw std::runtime_error(guest.out + guest.err);
    const size_t end = guest.out.find('\n');
    put_file(folder / "encoded", guest.out.substr(0, end));
    put_file(folder / (machine + ".dio"), run({"base64", "-d", folder / "encoded"}).out);
    return guest.out.substr(end + 1);
  }

  std::string read_here(const std::string& trace) const { return run({"sh", "-c", kReaders, tracer, trace}).out; }
};

TEST_F(Architectures, ReadEachOthersTracesAlike) {
  const std::string sample = source_path("tests/samples/format-1.dio");
  const std::string of_x86 = folder / "x86_64.dio";
  const std::string of_arm = folder / "aarch64.dio";
  EXPECT_EQ(record_and_read("x86_64", sample), read_here(sample));
  const std::string read_on_arm = record_and_read("aarch64", of_x86);
  EXPECT_EQ(read_on_arm, read_here(of_x86));

  EXPECT_EQ(summary(of_arm).at("trace.architecture"), "aarch64");
  for (const std::string& read : {read_on_arm, read_here(of_arm)}) {
    EXPECT_THAT(read, HasSubstr(R"("direct", O_WRONLY|O_CREAT|O_TRUNC|O_DIRECT, 0666))"));
    EXPECT_THAT(read, HasSubstr("O_RDONLY|O_NONBLOCK|O_CLOEXEC|O_DIRECTORY"));
    EXPECT_THAT(read, HasSubstr("/scratch/direct>, 4096, @8192) = 4096"));
  }
}

}  // namespace
}  // namespace dio::test
