#include "analysis/explore/file/spill.h"

#include "base/errors.h"

namespace dio::explore {

void Spill::append(size_t partition, std::string_view records) {
  const std::scoped_lock lock(mutex_);
  if (!scratch_) scratch_ = store::make_scratch();
  if (!*scratch_ || records.empty()) return;
  if (const Result<> written = write_all_at((*scratch_)->file.get(), records, size_); !written) {
    scratch_ = store::blame_scratch(os_error(written.error().code, "cannot write " + (*scratch_)->description));
    return;
  }
  extents_[partition].push_back({size_, records.size()});
  size_ += records.size();
}

Result<> Spill::each(size_t partition, const std::function<void(std::string_view)>& visit) const {
  if (!scratch_) return {};
  if (!*scratch_) return scratch_->error();
  std::string records;
  for (const Extent& extent : extents_[partition]) {
    records.resize(extent.size);
    DIO_TRY(read_at((*scratch_)->file.get(), records, extent.position));
    visit(records);
  }
  return {};
}

}  // namespace dio::explore
