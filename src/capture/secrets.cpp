#include "capture/secrets.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dio::capture {
namespace {

constexpr std::string_view kMask = "***";
constexpr size_t kNowhere = std::string_view::npos;

// In lower case, and compared with '-' and '_' left out.
constexpr auto kSecretNames = std::to_array<std::string_view>({"password", "passwd", "passphrase", "secret", "token",
                                                               "apikey", "accesskey", "privatekey", "credential",
                                                               "authorization", "cookie", "requirepass", "masterauth"});
constexpr auto kSecretEndings = std::to_array<std::string_view>({"pass", "pwd", "auth", "signature"});
constexpr auto kTokenPrefixes =
    std::to_array<std::string_view>({"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-",
                                     "sk_live_", "AKIA", "ASIA", "AIza", "eyJ"});

// Programs that take a password behind a short option, which says nothing by its name.
constexpr auto kShortOptions = std::to_array<std::pair<std::string_view, std::string_view>>({{"mysql", "-p"},
                                                                                             {"mariadb", "-p"},
                                                                                             {"sshpass", "-p"},
                                                                                             {"mongo", "-p"},
                                                                                             {"redis-", "-a"},
                                                                                             {"curl", "-u"},
                                                                                             {"curl", "--user"}});

bool names_a_secret(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return c == '-' || c == '_'; });
  // These name where a secret is, which is just what someone who traces I/O wants to see.
  if (plain.ends_with("file") || plain.ends_with("path") || plain.ends_with("dir") || plain.ends_with("stdin"))
    return false;
  return std::ranges::any_of(kSecretNames, [&](auto word) { return plain.find(word) != kNowhere; }) ||
         std::ranges::any_of(kSecretEndings, [&](auto word) { return plain.ends_with(word); });
}

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_'; }

bool looks_like_a_token(std::string_view run) {
  constexpr size_t kShortest = 20;
  return run.size() >= kShortest &&
         std::ranges::any_of(kTokenPrefixes, [&](auto prefix) { return run.starts_with(prefix); });
}

// The length of the value that `text` starts with: quoted, or up to one of `ends`.
size_t value_length(std::string_view text, std::string_view ends) {
  const bool quoted = text.starts_with('"') || text.starts_with('\'');
  const size_t end = quoted ? text.find(text[0], 1) : text.find_first_of(ends);
  return end == kNowhere ? text.size() : end + (quoted ? 1 : 0);
}

// One argument, which can be a whole shell script, a URL, a header or JSON.
void mask_within(std::string_view text, std::string& out) {
  const size_t start = out.size();
  const auto copy = [&](size_t size) {
    out += text.substr(0, size);
    text.remove_prefix(size);
  };
  const auto hide = [&](size_t size) {
    if (size != 0) out += kMask;
    text.remove_prefix(size);
  };
  while (!text.empty()) {
    if (text.starts_with("://")) {
      const std::string_view authority = text.substr(0, text.find_first_of("/ \t\n", 3));
      const size_t at = authority.rfind('@');
      const size_t colon = authority.find(':', 3);
      copy(colon < at && at != kNowhere ? colon + 1 : 3);
      if (colon < at && at != kNowhere) hide(at - colon - 1);
      continue;
    }
    const std::string_view run(text.begin(), std::ranges::find_if_not(text, is_name_character));
    const bool opens_argument = out.size() == start;
    if (looks_like_a_token(run)) {
      hide(value_length(text, " \t\n&\"'"));
      continue;
    }
    copy(std::max<size_t>(run.size(), 1));
    if (run.empty() || !names_a_secret(run)) continue;
    if (text.starts_with("\":")) copy(1);
    if (text.starts_with('=')) {
      copy(1);
      // An argument that is one option has one value, whatever it holds.
      hide(opens_argument && run.starts_with('-') ? text.size() : value_length(text, " \t\n&;"));
    } else if (text.starts_with(':') && !text.starts_with("://")) {
      copy(std::min(text.find_first_not_of(": "), text.size()));
      hide(value_length(text, "\n\"',}"));
    } else if (run.starts_with('-') && text.starts_with(' ') && !text.starts_with(" -")) {
      copy(1);
      hide(value_length(text, " \t\n;"));
    }
  }
}

}  // namespace

void mask_secrets(std::string_view words, std::string& masked) {
  masked.clear();
  std::string_view program;
  bool next_is_secret = false;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find('\0'));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    // Any word can be the program, as after sudo or env.
    const std::string_view base = word.substr(word.rfind('/') + 1);
    if (std::ranges::any_of(kShortOptions, [&](const auto& each) { return base.starts_with(each.first); }))
      program = base;
    const auto* option = std::ranges::find_if(kShortOptions, [&](const auto& each) {
      return program.starts_with(each.first) &&
             (word == each.second || (each.second.size() == 2 && word.starts_with(each.second)));
    });
    const bool is_known = option != kShortOptions.end();
    const bool is_value = next_is_secret && !word.starts_with("--");
    if (is_value) {
      masked += kMask;
    } else if (is_known && word != option->second) {
      (masked += option->second) += kMask;
    } else {
      mask_within(word, masked);
    }
    masked += '\0';
    const bool is_option = word.starts_with('-') && std::ranges::all_of(word, is_name_character);
    next_is_secret = !is_value && (is_known ? word == option->second : is_option && names_a_secret(word));
  }
}

std::vector<std::string> mask_secrets(const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) (joined += word) += '\0';
  std::string masked;
  mask_secrets(joined, masked);
  const auto pieces = split(masked, '\0');
  return {pieces.begin(), pieces.begin() + static_cast<ptrdiff_t>(words.size())};
}

}  // namespace dio::capture
