#include "base/errors.h"

#include <cctype>
#include <cerrno>
#include <system_error>

namespace dio {

Error os_error(int code, std::string context, std::string hint) {
  constexpr int kKernelsNotSupported = 524;  // ENOTSUPP, which bpf() returns and the C library does not know
  std::string cause = std::generic_category().message(code == kKernelsNotSupported ? EOPNOTSUPP : code);
  if (!cause.empty()) cause[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(cause[0])));
  return {.context = std::move(context), .cause = std::move(cause), .hint = std::move(hint), .code = code};
}

}  // namespace dio
