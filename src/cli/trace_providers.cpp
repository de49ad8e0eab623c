#include "cli/trace_providers.h"

#include <algorithm>
#include <tuple>

#include "base/errors.h"
#include "cli/file_provider.h"
#include "cli/options/backend.h"
#include "cli/options/findings.h"
#include "cli/options/source.h"
#include "elastic/catalog/catalog.h"
#include "elastic/catalog/names.h"
#include "elastic/query/explorer.h"
#include "elastic/query/remote_source.h"

namespace dio::cli {
namespace {

using SharedExplorer = std::shared_ptr<explore::Explorer>;
using viewer::TraceListing;

// A client is for one thread, so each call opens its own.
class BackendProvider final : public viewer::TraceProvider {
 public:
  BackendProvider(const Settings& settings, elastic::CatalogQuery wanted, bulk::Options backend, ReportOptions options)
      : named_(settings.operands),
        wanted_(std::move(wanted)),
        backend_(std::move(backend)),
        options_(std::move(options)) {}

  Result<> check() const {
    DIO_ASSIGN(bulk::Client client, bulk::Client::open(backend_));
    elastic::Catalog catalog(client);
    for (const std::string& name : named_) DIO_TRY(catalog.require(name));
    if (named_.empty()) DIO_TRY(catalog.list());
    return {};
  }

  bool remote() const override { return true; }

  Result<std::vector<TraceListing>> list() override {
    DIO_ASSIGN(bulk::Client client, bulk::Client::open(backend_));
    DIO_ASSIGN(auto entries, elastic::Catalog(client).list());
    std::erase_if(entries, [&](const elastic::CatalogEntry& entry) {
      return !wanted_.matches(entry) && std::ranges::count(named_, entry.name) == 0;
    });
    std::vector<TraceListing> listings(entries.size());
    std::ranges::transform(entries, listings.begin(), [](const elastic::CatalogEntry& entry) {
      return TraceListing{entry.name, entry.info.host, entry.info.start_ns, entry.end_ns(), entry.held()};
    });
    std::ranges::sort(listings, {}, [&](const TraceListing& listing) {
      return std::tuple(std::ranges::find(named_, listing.name), -listing.start_ns, std::string_view(listing.name));
    });
    return listings;
  }

  Result<SharedExplorer> open(const std::string& name) override {
    if (!elastic::check_trace_name(name)) return SharedExplorer();
    DIO_ASSIGN(bulk::Client client, bulk::Client::open(backend_));
    DIO_ASSIGN(const auto entry, elastic::Catalog(client).get(name));
    if (!entry) return SharedExplorer();
    DIO_ASSIGN(SharedExplorer explorer, elastic::open_explorer(backend_, name));
    return explorer;
  }

  Result<Report> report(const std::string& name) override {
    DIO_ASSIGN(bulk::Client client, bulk::Client::open(backend_));
    DIO_ASSIGN(const auto entry, elastic::Catalog(client).require(name));
    DIO_ASSIGN(const auto source, elastic::open_source(client, entry, {}));
    return make_report(*source, options_);
  }

 private:
  std::vector<std::string> named_;  // these come first, and then the newest
  elastic::CatalogQuery wanted_;
  bulk::Options backend_;
  ReportOptions options_;
};

}  // namespace

Result<std::unique_ptr<viewer::TraceProvider>> open_provider(const Settings& settings) {
  DIO_ASSIGN(ReportOptions options, read_report_options(settings));
  const std::vector<std::string>& operands = settings.operands;
  const auto names = static_cast<size_t>(std::ranges::count_if(
      operands, [&](const std::string& operand) { return is_name_among_several(settings, operand); }));
  if (names != 0 && names != operands.size()) {
    return Error{.context = "a viewer cannot show both files and traces on a backend",
                 .hint = "'dio-trace fetch NAME --es URL' makes a file of a trace on a backend"};
  }
  if (names != 0 || (operands.empty() && settings.is_typed("es"))) {
    DIO_ASSIGN(bulk::Options backend, read_backend(settings));
    DIO_ASSIGN(elastic::CatalogQuery wanted, read_catalog_query(settings));
    auto provider =
        std::make_unique<BackendProvider>(settings, std::move(wanted), std::move(backend), std::move(options));
    DIO_TRY(provider->check());
    return std::unique_ptr<viewer::TraceProvider>(std::move(provider));
  }
  for (const Option& option : catalog_options().options) {
    if (settings.is_typed(option.name))
      return settings.error(option.name, "this chooses among a backend's traces", "add --es URL, or remove it");
  }
  return provide_files(operands.empty() ? std::vector{settings.trace_path()} : operands, std::move(options));
}

}  // namespace dio::cli
