// Scratch folders, and where the project's files are.
#pragma once

#include <string>
#include <string_view>

namespace dio::test {

// A new folder under $TMPDIR, removed with all it holds. Its path has no symbolic links.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

void put_file(const std::string& path, std::string_view bytes);
std::string get_file(const std::string& path);

std::string source_path(std::string_view relative);  // in the checkout
std::string build_path(std::string_view relative);   // in the build folder

}  // namespace dio::test
