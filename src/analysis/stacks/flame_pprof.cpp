// pprof's profile.proto, whose field numbers are the constants here.
#include <libdeflate.h>

#include <memory>

#include "analysis/stacks/flame.h"
#include "base/escape.h"
#include "store/bytes.h"

namespace dio {
namespace {

class Message {
 public:
  Message& number(uint64_t field, uint64_t value) {
    bytes_.number(field << 3);
    bytes_.number(value);
    return *this;
  }
  Message& text(uint64_t field, std::string_view value) {
    bytes_.number(field << 3 | 2);
    bytes_.text(value);
    return *this;
  }
  Message& message(uint64_t field, const Message& value) { return text(field, value.view()); }
  std::string_view view() const { return bytes_.view(); }

 private:
  store::ByteWriter bytes_;
};

enum ProfileField : uint8_t { kSampleType = 1, kSample, kMapping, kLocation, kFunction, kString, kTime = 9, kDuration };

class PprofWriter {
 public:
  explicit PprofWriter(const Profile& profile) {
    constexpr auto kUnits = std::to_array<std::string_view>({"nanoseconds", "bytes", "count"});
    const auto measure = static_cast<size_t>(profile.measure);
    string("");
    out_.message(kSampleType, Message().number(1, string(kMeasureNames[measure])).number(2, string(kUnits[measure])));
    const auto start_ns = static_cast<uint64_t>(profile.info.start_ns);
    out_.number(kTime, start_ns);
    if (profile.info.end_ns > profile.info.start_ns)
      out_.number(kDuration, static_cast<uint64_t>(profile.info.end_ns) - start_ns);
  }

  void add(const Profile& profile, bool is_base) {
    for (const Profile::Row& row : profile.rows) {
      Message sample;
      for (auto levels = levels_of(row); !levels.empty(); levels.pop_back()) sample.number(1, location(levels.back()));
      const uint64_t value = std::min<uint64_t>(row.value, INT64_MAX);
      sample.number(2, is_base ? 0 - value : value);
      if (is_base) sample.message(3, Message().number(1, string("pprof::base")).number(2, string("true")));
      out_.message(kSample, sample);
    }
  }

  std::string compressed() const {
    const std::shared_ptr<libdeflate_compressor> gzip(libdeflate_alloc_compressor(6), libdeflate_free_compressor);
    if (!gzip) throw std::bad_alloc();
    const std::string_view raw = out_.view();
    std::string bytes(libdeflate_gzip_compress_bound(gzip.get(), raw.size()), '\0');
    bytes.resize(libdeflate_gzip_compress(gzip.get(), raw.data(), raw.size(), bytes.data(), bytes.size()));
    return bytes;
  }

 private:
  // pprof prints these as they are.
  uint64_t string(std::string_view text) {
    const auto [entry, fresh] = strings_.try_emplace(printable(text), strings_.size());
    if (fresh) out_.text(kString, entry->first);
    return entry->second;
  }

  // It is marked as having functions, files, lines and inlined frames, so that pprof does not open the binary.
  uint64_t mapping(uint64_t path) {
    const auto [entry, fresh] = mappings_.try_emplace(path, mappings_.size() + 1);
    if (fresh)
      out_.message(
          kMapping,
          Message().number(1, entry->second).number(5, path).number(7, 1).number(8, 1).number(9, 1).number(10, 1));
    return entry->second;
  }

  uint64_t function(uint64_t name, uint64_t file) {
    const auto [entry, fresh] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (fresh) out_.message(kFunction, Message().number(1, entry->second).number(2, name).number(4, file));
    return entry->second;
  }

  uint64_t location(const Level& level) {
    const Frame frame = level.frame != nullptr ? *level.frame : Frame();
    const std::array key{frame.module.empty() ? 0 : mapping(string(frame.module)),
                         function(string(level.name), string(frame.file)), uint64_t{frame.line}};
    const auto [entry, fresh] = locations_.try_emplace(key, locations_.size() + 1);
    if (fresh)
      out_.message(kLocation, Message()
                                  .number(1, entry->second)
                                  .number(2, key[0])
                                  .message(4, Message().number(1, key[1]).number(2, key[2])));
    return entry->second;
  }

  Message out_;
  HashMap<std::string, uint64_t> strings_;
  HashMap<uint64_t, uint64_t> mappings_;
  HashMap<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  HashMap<std::array<uint64_t, 3>, uint64_t> locations_;
};

}  // namespace

std::string flame_pprof(const Profile& profile, const Profile* before) {
  PprofWriter writer(profile);
  writer.add(profile, false);
  if (before != nullptr) writer.add(*before, true);
  return writer.compressed();
}

}  // namespace dio
