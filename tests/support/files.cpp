#include "support/files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/fd.h"
#include "base/units.h"

namespace dio::test {

TempDir::TempDir() : path_(std::filesystem::canonical(std::filesystem::temp_directory_path()) / "dio-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void put_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary | std::ios::trunc);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
}

std::string get_file(const std::string& path) {
  auto bytes = read_file(path, 2 * kGiB);
  if (!bytes) throw std::runtime_error(bytes.error().message());
  return *std::move(bytes);
}

std::string source_path(std::string_view relative) { return DIO_SOURCE_DIR "/" + std::string(relative); }
std::string build_path(std::string_view relative) { return DIO_BUILD_DIR "/" + std::string(relative); }

}  // namespace dio::test
