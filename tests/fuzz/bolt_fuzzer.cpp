// containerd's database.
#include <fcntl.h>

#include "capture/containers/bolt.h"
#include "fuzzer.h"
#include "support/bolt_sample.h"

namespace dio::fuzz {

std::vector<std::string> seeds() { return {test::bolt_database()}; }

void try_input(std::string_view input) {
  const MemoryFile file(input);
  const std::string value = capture::read_bolt_value(Fd(open(file.path().c_str(), O_RDONLY)), {"v1", "image"});
  require(input.find(value) != std::string_view::npos, "a value is a part of the file");
}

}  // namespace dio::fuzz
