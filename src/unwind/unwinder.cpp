#include "unwind/unwinder.h"

#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "store/bytes.h"
#include "store/format.h"
#include "unwind/confinement.h"
#include "unwind/walk.h"

namespace dio::unwind {
namespace {

// A binary that takes longer than this ends the process, and is not tried again.
constexpr unsigned kMaxRequestSeconds = 20;

// alarm() is a different system call on each architecture, and confinement allows this one.
void set_alarm(unsigned seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

class Unwinder {
 public:
  [[noreturn]] void run() {
    for (Message request; tracer_.receive(request); set_alarm(0)) {
      set_alarm(kMaxRequestSeconds);
      store::ByteReader in(request.payload);
      out_.cut_to(0);
      parsing_ = 0;
      if (request.topic == Topic::forget) {
        binaries_.erase(in.number());
        continue;
      }
      request.topic == Topic::unwind ? unwind(in) : locate(in);
      tracer_.send(Topic::answer, {out_.view()});
    }
    _exit(0);
  }

 private:
  Fd ask(Topic topic, std::string_view payload) const {
    Message answer;
    if (!tracer_.send(topic, {payload}) || !tracer_.receive(answer)) _exit(0);
    return std::move(answer.file);
  }

  void before_parsing(uint64_t id) {
    if (std::exchange(parsing_, id) != id) tracer_.send(Topic::parsing, {encode_numbers({id})});
  }

  Fd open_debug_file(uint64_t id, const std::string& build_id, const std::string& name) const {
    store::ByteWriter question;
    question.number(id);
    question.text(build_id);
    question.text(name);
    return ask(Topic::debug_file, question.view());
  }

  Binary* binary_of(uint64_t id) {
    const auto [entry, fresh] = binaries_.try_emplace(id);
    if (!fresh) return entry->second.get();
    before_parsing(id);
    if (auto elf = ElfFile::open(ask(Topic::binary, encode_numbers({id})))) {
      entry->second = std::make_unique<Binary>(*std::move(elf),
                                               Binary::Hooks{std::bind_front(&Unwinder::open_debug_file, this, id),
                                                             std::bind_front(&Unwinder::before_parsing, this, id)});
    }
    return entry->second.get();
  }

  void unwind(store::ByteReader& in) {
    HashMap<uint64_t, std::vector<Mapping>> spaces;
    for (uint64_t count = in.number(); count != 0; --count) {
      std::vector<Mapping>& mappings = spaces[in.number()];
      mappings.resize(in.number());
      for (Mapping& mapping : mappings) mapping = {in.number(), in.number(), in.number(), in.number()};
    }
    const std::function<Binary*(uint64_t)> find_binary = std::bind_front(&Unwinder::binary_of, this);
    Walk walk;
    store::ByteWriter places;
    while (!in.done()) {
      const std::string_view bytes = in.text();
      const auto record = load<dio_stack_record>(bytes, 0);
      Registers registers;
      std::ranges::copy(record.registers, registers.begin());
      walk_stack({record.address, bytes.substr(sizeof record), record.initial_sp}, registers, spaces[record.space],
                 find_binary, walk);
      places.cut_to(0);
      places.number(walk.truncated ? 1 : 0);
      for (const Place& place : walk.places) {
        places.number(place.binary);
        places.number(place.offset);
      }
      out_.text(places.view());
    }
  }

  void locate(store::ByteReader& in) {
    store::ByteWriter names;
    while (!in.done()) {
      set_alarm(kMaxRequestSeconds);
      Binary* binary = binary_of(in.number());
      const uint64_t offset = in.number();
      const bool with_lines = in.number() != 0;
      const auto address = binary != nullptr ? binary->address_of(offset) : std::nullopt;
      names.cut_to(0);
      if (address) names.number(*address);
      for (const SourceFrame& frame : address ? binary->locate(*address, with_lines) : SourceFrames()) {
        names.text(frame.function.substr(0, store::kMaxFrameNameBytes));
        names.text(frame.file.substr(0, store::kMaxFrameNameBytes));
        names.number(frame.line);
      }
      out_.text(names.view());
    }
  }

  Channel tracer_{Fd(STDIN_FILENO)};
  HashMap<uint64_t, std::unique_ptr<Binary>> binaries_;  // null for one that cannot be read
  store::ByteWriter out_;
  uint64_t parsing_ = 0;
};

}  // namespace

void run_unwinder() {
  prctl(PR_SET_NAME, "dio-unwinder");
  if (!confine_process()) _exit(1);
  Unwinder().run();
}

}  // namespace dio::unwind
