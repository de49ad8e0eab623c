#include "capture/stacks/debug_files.h"

#include <dlfcn.h>
#include <elf.h>
#include <elfutils/debuginfod.h>
#include <fmt/core.h>

#include <array>

#include "base/environment.h"
#include "capture/stacks/process_files.h"
#include "model/paths.h"

namespace dio::capture {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";
constexpr std::chrono::seconds kDownloadWait{4};
constexpr size_t kMaxDownloads = 8;

// The unwinder is not trusted, and gets nothing but ELF files.
Fd open_elf(const Fd& found) {
  Fd file = open_found(found, [](const struct stat& status) { return status.st_size >= SELFMAG; });
  std::array<char, SELFMAG> magic{};
  return file && read_at(file.get(), magic, 0) && std::string_view(magic.data(), SELFMAG) == ELFMAG ? std::move(file)
                                                                                                    : Fd();
}

bool is_build_id(std::string_view text) {
  constexpr size_t kMaxLength = 128;
  return text.size() > 2 && text.size() <= kMaxLength &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Where gdb looks.
std::vector<std::string> places_for(const std::string& path, const std::string& build_id, const std::string& name) {
  std::vector<std::string> places;
  if (is_build_id(build_id))
    places.push_back(fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, build_id.substr(0, 2), build_id.substr(2)));
  if (is_within(name, kDebugRoot) && name.find("..") == std::string::npos) places.push_back(name);
  if (name.empty() || name.find('/') != std::string::npos) return places;
  const std::string_view directory = directory_of(path);
  const std::string beside = fmt::format("{}/{}", directory, name);
  if (beside != path) places.push_back(beside);
  places.push_back(fmt::format("{}/.debug/{}", directory, name));
  places.push_back(std::string(kDebugRoot) + beside);
  return places;
}

// It is loaded only when it is wanted, since it brings a second HTTP and TLS stack, which would slow every start.
void* client_library() {
  static void* const kLibrary = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  return kLibrary;
}
#define DIO_CLIENT(function) reinterpret_cast<decltype(&(function))>(dlsym(client_library(), #function))

std::string fetch(const std::string& build_id, std::atomic<bool>* cancelled) {
  const std::shared_ptr<debuginfod_client> client(DIO_CLIENT(debuginfod_begin)(), DIO_CLIENT(debuginfod_end));
  if (!client) return {};
  DIO_CLIENT(debuginfod_set_user_data)(client.get(), cancelled);
  DIO_CLIENT(debuginfod_set_progressfn)(client.get(), [](debuginfod_client* self, long, long) {
    return *static_cast<std::atomic<bool>*>(DIO_CLIENT(debuginfod_get_user_data)(self)) ? 1 : 0;
  });
  char* path = nullptr;
  const Fd file(DIO_CLIENT(debuginfod_find_debuginfo)(
      client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path));
  const std::unique_ptr<char, void (*)(void*)> owner(path, free);
  return file && path != nullptr ? path : "";
}

}  // namespace

Fd DebugFiles::find(uint64_t binary, const std::string& path, uint32_t pid, const std::string& build_id,
                    const std::string& name) {
  const std::vector<std::string> places = places_for(path, build_id, name);
  for (const uint32_t whose : {pid, 0U}) {
    const Fd root = root_of_process(whose);
    for (const std::string& place : places) {
      if (Fd file = open_elf(detach_from_mount(find_in_root(root, place)))) return file;
    }
  }
  return is_build_id(build_id) && !getenv_or(DEBUGINFOD_URLS_ENV_VAR).empty() ? download(binary, build_id) : Fd();
}

// Stacks wait for a download only briefly, and not at all while an earlier one is late.
Fd DebugFiles::download(uint64_t binary, const std::string& build_id) {
  lacks_client_ = client_library() == nullptr;
  if (lacks_client_ || late_.size() == kMaxDownloads) return {};
  const std::chrono::seconds wait = late_.empty() ? kDownloadWait : std::chrono::seconds(0);
  Download& download = late_[build_id];
  if (!download.path.valid()) download.path = std::async(std::launch::async, fetch, build_id, &cancelled_);
  if (download.path.wait_for(wait) != std::future_status::ready) {
    download.awaited_by.push_back(binary);
    return {};
  }
  Fd file = open_elf(find_file(download.path.get()));
  if (download.awaited_by.empty()) late_.erase(build_id);
  return file;
}

std::vector<uint64_t> DebugFiles::take_arrived() {
  std::vector<uint64_t> binaries;
  std::erase_if(late_, [&](const auto& entry) {
    const Download& download = entry.second;
    if (download.path.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    if (!download.path.get().empty())
      binaries.insert(binaries.end(), download.awaited_by.begin(), download.awaited_by.end());
    return true;
  });
  return binaries;
}

}  // namespace dio::capture
