// A page of events: columns say which they are, and only the blocks that hold them are decoded in full.
#pragma once

#include "analysis/explore/file/scan.h"

namespace dio::explore {

Result<> visit_page(Scan& scan, const EventPage& page, const std::function<void(const Event&)>& visit);

}  // namespace dio::explore
