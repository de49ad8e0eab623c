#include "cli/options/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/clock.h"
#include "base/environment.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/options/arguments.h"
#include "cli/options/filters.h"
#include "cli/output/console.h"

namespace dio::cli {
namespace {

// The option's value, or the first line of the file that its twin names.
Result<std::string> read_secret(const Settings& settings, const std::string& option) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string from_file = option + "-file";
  if (!settings.has(from_file)) return settings.text(option);
  if (settings.has(option)) {
    return Error{.context = fmt::format("both {} and {} are set", settings.values.at(option).origin,
                                        settings.values.at(from_file).origin),
                 .hint = "give only one of them"};
  }
  DIO_ASSIGN(std::string secret, settings.blame(from_file, read_file(settings.text(from_file), 16 * kKiB)));
  if (secret.starts_with(kByteOrderMark)) secret.erase(0, kByteOrderMark.size());
  secret.resize(std::min(secret.size(), secret.find_first_of("\r\n")));
  if (!secret.empty()) return secret;
  return settings.error(from_file, printable(settings.text(from_file)) + " contains no secret",
                        "put it on the first line");
}

Result<bulk::Credentials> read_credentials(const Settings& settings) {
  bulk::Credentials credentials{.user = settings.text("es-user")};
  DIO_ASSIGN(credentials.password, read_secret(settings, "es-password"));
  DIO_ASSIGN(credentials.api_key, read_secret(settings, "es-api-key"));
  if (!settings.has("es-aws-region")) return credentials;
  credentials.aws_access_key = getenv_or("AWS_ACCESS_KEY_ID");
  credentials.aws_secret_key = getenv_or("AWS_SECRET_ACCESS_KEY");
  credentials.aws_session_token = getenv_or("AWS_SESSION_TOKEN");
  if (!credentials.aws_access_key.empty() && !credentials.aws_secret_key.empty()) return credentials;
  return settings.error("es-aws-region", "there are no AWS keys to sign with",
                        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; sudo passes them on with -E");
}

Result<> check_pem_file(const std::string& path) {
  if (std::error_code unknown; std::filesystem::is_fifo(path, unknown)) {
    return Error{.context = printable(path) + " is a pipe",
                 .cause = "it is read for each connection",
                 .hint = "give the path of a PEM file"};
  }
  DIO_TRY(with_hint(read_file(path, 16 * kMiB), "give the path of a PEM file"));
  return {};
}

// Opening connects to nothing, so it serves to find mistakes before anything starts.
Result<bulk::Client> open_offline(bulk::Options options) {
  options.transport = bulk::Transport::kCurl;
  return bulk::Client::open(std::move(options));
}

bool has_credentials_in_url(const Settings& settings, std::string_view option) {
  return std::ranges::any_of(settings.list(option),
                             [](const std::string& url) { return url.find('@') != std::string::npos; });
}

// The options that are set, as words that could be typed again, except the URLs and all that can hold a secret.
std::string describe_connection(const Settings& settings) {
  OptionGroup safe = backend_options();
  std::erase_if(safe.options, [&](const Option& option) {
    return option.name == "es" || option.value == "SECRET" ||
           (option.name == "es-proxy" && has_credentials_in_url(settings, "es-proxy"));
  });
  return describe_options(settings, safe);
}

}  // namespace

OptionGroup backend_options() {
  return {
      "Elasticsearch or OpenSearch",
      {
          {"es", 0, "URL", "the backend, such as http://localhost:9200; repeat it for more nodes of one cluster", true},
          {"es-user", 0, "NAME", "authenticate as this user"},
          {"es-password", 0, "SECRET", "the user's password; other users can see a flag, so prefer DIO_ES_PASSWORD"},
          {"es-password-file", 0, "FILE", "read the password from this file"},
          {"es-api-key", 0, "SECRET", "authenticate with an API key, as ID:KEY or encoded; prefer DIO_ES_API_KEY"},
          {"es-api-key-file", 0, "FILE", "read the API key from this file"},
          {"es-aws-region", 0, "REGION", "sign requests with SigV4, using the keys in the AWS_* variables"},
          {"es-aws-service", 0, "NAME", "the service to sign for (default es)"},
          {"es-ca", 0, "FILE", "trust the CA certificates in this PEM file instead of the system's"},
          {"es-cert", 0, "FILE", "present this client certificate"},
          {"es-key", 0, "FILE", "the client certificate's private key"},
          {"es-insecure", 0, "", "do not verify the server's certificate"},
          {"es-proxy", 0, "URL", "connect through this proxy"},
          {"es-gzip", 0, "", "compress requests with gzip"},
          {"es-connections", 0, "N", "requests in flight at once (default 4)"},
          {"es-deadline", 0, "TIME",
           "give up when the backend has accepted nothing for this long (default 2m; 0 for never)"},
          {"es-transport", 0, "NAME", "io_uring, curl, or auto: io_uring unless it is blocked (the default)"},
      }};
}

Result<bulk::Options> read_backend(const Settings& settings) {
  if (!settings.has("es")) {
    return Error{.context = "no backend was given", .hint = "add --es URL, such as --es http://localhost:9200"};
  }
  return read_server(settings, "es", settings.list("es"));
}

Result<bulk::Client> open_backend(const Settings& settings) {
  DIO_ASSIGN(bulk::Options backend, read_backend(settings));
  return bulk::Client::open(std::move(backend));
}

OptionGroup access_options() {
  OptionGroup group{"Credentials, TLS and proxy, as for a backend", backend_options().options};
  std::erase_if(group.options, [](const Option& option) {
    return option.name == "es" || option.name == "es-gzip" || option.name == "es-connections" ||
           option.name == "es-deadline";
  });
  return group;
}

Result<bulk::Options> read_server(const Settings& settings, std::string_view url_option,
                                  std::vector<std::string> urls) {
  bulk::Options options{.urls = std::move(urls)};
  DIO_TRY(settings.blame(url_option, open_offline(options)));
  DIO_ASSIGN(options.credentials, read_credentials(settings));
  DIO_ASSIGN(const size_t transport, settings.choice("es-transport", "a transport", {"auto", "io_uring", "curl"}));
  options.transport = std::array{bulk::Transport::kAuto, bulk::Transport::kIoUring, bulk::Transport::kCurl}[transport];
  options.tls = {.ca_file = settings.text("es-ca"),
                 .certificate_file = settings.text("es-cert"),
                 .key_file = settings.text("es-key"),
                 .insecure = settings.is_on("es-insecure")};
  for (const char* file : {"es-ca", "es-cert", "es-key"}) {
    if (settings.has(file)) DIO_TRY(settings.blame(file, check_pem_file(settings.text(file))));
  }
  options.proxy = settings.text("es-proxy");
  options.aws_region = settings.text("es-aws-region");
  options.aws_service = settings.text("es-aws-service", options.aws_service);
  options.gzip = settings.is_on("es-gzip");
  if (settings.has("es-connections"))
    options.connections = parse_integer<unsigned>(settings.text("es-connections")).value_or(0);
  if (settings.has("es-deadline")) {
    DIO_ASSIGN(const int64_t deadline, settings.duration("es-deadline"));
    options.deadline = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::nanoseconds(deadline));
  }
  DIO_TRY(open_offline(options));

  // A file is read again when the server rejects the credentials, so a secret can be replaced during a long recording.
  // One that can be read only once, such as a pipe, keeps what it gave.
  options.fresh_credentials = [settings, known = options.credentials]() -> Result<bulk::Credentials> {
    auto fresh = read_credentials(settings);
    return fresh ? fresh : known;
  };
  options.on_notice = say_notice;
  return options;
}

OptionGroup catalog_options() {
  return {"Which traces on the backend",
          {{"host", 0, "NAME", "only those recorded on this host, or on one that matches this pattern", true},
           {"since", 0, "TIME", "only those that were recording at or after this: 2h ago, 14:30 or 2026-01-02T03:04Z"},
           {"until", 0, "TIME", "only those that began before this"}}};
}

Result<elastic::CatalogQuery> read_catalog_query(const Settings& settings) {
  elastic::CatalogQuery query{.hosts = settings.list("host")};
  for (const auto& [option, time_ns] : {std::pair("since", &query.from_ns), {"until", &query.to_ns}}) {
    if (!settings.has(option)) continue;
    const std::string given = to_lower(trim(settings.text(option)));
    const int64_t now_ns = wall_ns();
    // A time of day is the last such one.
    for (const int64_t instant : parse_typed_time(trim(settings.text(option)), now_ns)) {
      if (!*time_ns || instant <= now_ns) *time_ns = instant;
    }
    const size_t start = given.starts_with('-') ? 1 : 0;
    if (const auto age = parse_duration(trim(std::string_view(given).substr(start, given.find("ago") - start))))
      *time_ns = now_ns - *age;
    if (!*time_ns)
      return settings.invalid(option, "a time",
                              "give an age such as 2h, a local time such as '2026-01-02 03:04', or one with its zone");
  }
  if (query.to_ns && query.from_ns >= query.to_ns)
    return settings.error("until", "the time range is empty", "give --until a later time than --since");
  return query;
}

OptionGroup export_options() {
  return {
      "Export",
      {{"es-detail", 0, "LEVEL", "events (the default) exports events and rollups; rollups exports only rollups"},
       {"es-max-rate", 0, "N", "send at most this many events a second (default 0, for no limit)"},
       {"es-rollover", 0, "N", "begin new indexes after this many events (default 100000000)"},
       {"es-retention", 0, "TIME", "delete the trace's events from the backend once they are this old, such as 30d"},
       {"es-own-index", 0, "",
        "give the trace one pair of indexes under its name, which it does not share or roll over"}}};
}

Result<elastic::ExportOptions> read_export_options(const Settings& settings, elastic::ExportOptions options) {
  DIO_ASSIGN(options.client, read_backend(settings));
  DIO_ASSIGN(const size_t detail, settings.choice("es-detail", "a level of detail", {"events", "rollups"}));
  options.detail = std::array{elastic::Detail::events, elastic::Detail::rollups}[detail];
  const auto rate = parse_integer<uint32_t>(settings.text("es-max-rate", "0"));
  if (!rate) return settings.invalid("es-max-rate", "a rate", "give a whole number of events a second, such as 5000");
  options.max_rate = *rate;
  // Lucene's limit, less a block.
  constexpr uint32_t kMaxRollover = 2'000'000'000;
  const auto rollover = parse_integer<uint32_t>(settings.text("es-rollover", std::to_string(options.rollover_events)));
  if (!rollover || *rollover == 0 || *rollover > kMaxRollover)
    return settings.invalid("es-rollover", "a number of events", fmt::format("give one from 1 to {}", kMaxRollover));
  options.rollover_events = *rollover;
  DIO_ASSIGN(options.retention_ns, settings.duration("es-retention"));
  options.own_index = settings.is_on("es-own-index");
  if (options.own_index && settings.has("es-rollover"))
    return settings.error("es-rollover", "a trace with --es-own-index does not roll over", "remove one of the two");
  return options;
}

Result<std::string> resume_advice(const Settings& settings, const elastic::ExportOptions& options) {
  std::string command = fmt::format("{} export {}", shell_word(program_invocation_name),
                                    shell_word((options.path.starts_with('-') ? "./" : "") + options.path));
  for (const std::string& url : options.client.urls) {
    bulk::Options one = options.client;  // whose credentials decide a missing scheme
    one.urls = {url};
    DIO_ASSIGN(const bulk::Client node, open_offline(std::move(one)));
    command += " --es " + shell_word(node.address());
  }
  if (!options.name.empty()) command += " --name " + shell_word(options.name);
  for (const std::string& words :
       {describe_connection(settings), describe_options(settings, export_options()), options.filter}) {
    if (!words.empty()) command += " " + words;
  }
  // A recording's filter that came from a variable or a file would be taken for the export's.
  for (const Option& option : reading_filter_options().options) {
    if (options.filter.empty() && settings.has(option.name) && !settings.is_typed(option.name)) {
      command += fmt::format(" --no-{}", option.name);
    }
  }
  for (const Option& option : options_of(export_command())) {
    if (std::ranges::count(settings.undone, option.name) != 0) command += fmt::format(" --no-{}", option.name);
  }
  const bool has_secret = settings.has("es-password") || settings.has("es-api-key") ||
                          has_credentials_in_url(settings, "es") || has_credentials_in_url(settings, "es-proxy");
  return fmt::format("  the export did not finish, and the trace file is untouched; to resume: {}\n{}", command,
                     has_secret ? "  add the credentials, which are not shown here\n" : "");
}

void forget_secret_variables() {
  for (const char* name : {"DIO_ES", "DIO_ES_PASSWORD", "DIO_ES_API_KEY", "DIO_ES_PROXY", "DIO_KIBANA"}) unsetenv(name);
}

}  // namespace dio::cli
