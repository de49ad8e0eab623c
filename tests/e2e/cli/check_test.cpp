// What `check` says of this machine, and of one that lacks each thing in turn.
#include <bpf/btf.h>
#include <sys/syscall.h>

#include "support/cli/confined.h"

namespace dio::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

// Members of pt_regs.
const std::vector<const char*> kOfX86{"r15", "orig_ax"};
const std::vector<const char*> kOfArm{"orig_x0", "syscallno"};
#ifdef __aarch64__
const auto &kNative = kOfArm, &kForeign = kOfX86;
const std::string kMismatch = "is for arm64, and the kernel is not";
#else
const auto &kNative = kOfX86, &kForeign = kOfArm;
const std::string kMismatch = "is for x86-64, and the kernel is not";
#endif

class Check : public Confined {
 protected:
  // Each check by its id, as "status: message; hint".
  static Fields verdicts(const Finished& finished, bool can_record) {
    EXPECT_EQ(finished.status, can_record ? 0 : 1) << finished.out;
    EXPECT_EQ(finished.err, "");
    Fields document = parse_fields(finished.out);
    EXPECT_EQ(document["can_record"], can_record ? "true" : "false");
    Fields found;
    for (size_t index = 0;; ++index) {
      const std::string check = "checks." + std::to_string(index);
      if (!document.contains(check + ".id")) break;
      found[document[check + ".id"]] =
          document[check + ".status"] + ": " + document[check + ".message"] + "; " + document[check + ".hint"];
    }
    EXPECT_EQ(found.size(), 11);
    return found;
  }

  Finished check(const Words& limits = {}) const { return dio_under(limits, {"check", "--json"}); }

  // Shows dio-trace a kernel whose only type is a pt_regs with these members.
  Words with_registers(const std::vector<const char*>& members) const {
    const std::unique_ptr<btf, decltype(&btf__free)> types(btf__new_empty(), btf__free);
    const int word = btf__add_int(types.get(), "long", 8, BTF_INT_SIGNED);
    btf__add_struct(types.get(), "pt_regs", static_cast<uint32_t>(8 * members.size()));
    for (uint32_t index = 0; index < members.size(); ++index)
      btf__add_field(types.get(), members[index], word, 64 * index, 0);
    uint32_t size = 0;
    const auto* bytes = static_cast<const char*>(btf__raw_data(types.get(), &size));
    put_file(folder / "vmlinux", {bytes, size});
    return after_mounting("mount -t tmpfs none /sys/kernel/btf && cp vmlinux /sys/kernel/btf");
  }
};

TEST_F(Check, LoadsTheProgramsWithTheLeastPrivilege) {
  Fields found = verdicts(check(as_nobody("+bpf,+perfmon")), true);
  for (const char* id : {"btf", "architecture", "kernel", "uring_hooks", "privilege", "programs"})
    EXPECT_THAT(found[id], StartsWith("ok: ")) << id;
}

TEST_F(Check, TellsAPlainUserWhatIsMissing) {
  const Finished finished = dio_under(as_nobody(), {"check"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out, StartsWith("ok       btf "));
  EXPECT_THAT(finished.out, ContainsRegex("\nerror +privilege +[^\n]*CAP_BPF[^\n]*\n +hint: run it with sudo"));
  EXPECT_THAT(finished.out, ContainsRegex("\nskipped +programs "));
  EXPECT_THAT(finished.out, EndsWith("Recording cannot work until the errors are fixed.\n"));
}

TEST_F(Check, FindsThatSeccompBlocksBpf) {
  Fields found = verdicts(denying({SYS_bpf}, [&] { return check(); }), false);
  EXPECT_THAT(found["privilege"], StartsWith("ok: "));
  EXPECT_THAT(found["programs"], ContainsRegex("^error: .*not permitted; .*security policy"));
}

TEST_F(Check, OnlyWarnsOfWhatRecordingCanDoWithout) {
  const auto without_cgroups = [&] { return check(after_mounting("mount -t tmpfs none /sys/fs/cgroup")); };
  Fields found = verdicts(denying({SYS_io_uring_setup}, without_cgroups), true);
  EXPECT_THAT(found["io_uring"], ContainsRegex("^warning: .*libcurl.*blocks it"));
  EXPECT_THAT(found["cgroup_v2"], ContainsRegex("^warning: --cgroup.*mount one"));
}

TEST_F(Check, SkipsWhatItCannotTellWithoutBtf) {
  Fields found = verdicts(check(after_mounting("mount -t tmpfs none /sys/kernel/btf")), false);
  EXPECT_THAT(found["btf"], ContainsRegex("^error: .*CONFIG_DEBUG_INFO_BTF"));
  for (const char* id : {"architecture", "kernel", "disk_reads", "uring_hooks", "programs"})
    EXPECT_THAT(found[id], StartsWith("skipped: ")) << id;
}

TEST_F(Check, KnowsAnOldKernelByItsTypes) {
  Fields found = verdicts(check(with_registers(kNative)), false);
  EXPECT_THAT(found["architecture"], StartsWith("ok: "));
  EXPECT_THAT(found["kernel"], ContainsRegex("^error: .*too old.*Linux 6.1"));
  EXPECT_THAT(found["disk_reads"], ContainsRegex("^warning: .*CONFIG_TASK_IO_ACCOUNTING"));
  EXPECT_THAT(found["uring_hooks"], ContainsRegex("^warning: .*CONFIG_IO_URING"));
}

TEST_F(Check, KnowsAnotherArchitectureByItsTypes) {
  const Words foreign = with_registers(kForeign);
  EXPECT_THAT(verdicts(check(foreign), false)["architecture"], ContainsRegex("^error: .*" + kMismatch));
  EXPECT_THAT(dio_under(foreign, {"record", "true"}).err, HasSubstr(kMismatch));
}

}  // namespace
}  // namespace dio::test
