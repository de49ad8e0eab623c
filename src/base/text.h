// Small string helpers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dio {

std::string_view trim(std::string_view text);  // of ASCII white space
std::string to_lower(std::string_view text);   // ASCII only
// Every piece, empty ones too; no pieces for empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string to_hex(std::string_view bytes);

// The candidate that `word` is most likely a misspelling of. Empty only if there are no candidates.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace dio
