// The options that name a backend, say how to reach it, and tune an export to it.
#pragma once

#include "cli/command.h"
#include "dio/bulk.h"
#include "elastic/catalog/catalog.h"
#include "elastic/export/export.h"

namespace dio::cli {

OptionGroup backend_options();
Result<bulk::Options> read_backend(const Settings& settings);
Result<bulk::Client> open_backend(const Settings& settings);

// The options for credentials, TLS and proxy alone, for a server that another option names.
OptionGroup access_options();
// `url_option` is blamed for a bad URL.
Result<bulk::Options> read_server(const Settings& settings, std::string_view url_option, std::vector<std::string> urls);

OptionGroup catalog_options();
Result<elastic::CatalogQuery> read_catalog_query(const Settings& settings);

OptionGroup export_options();
// `options` comes with its path, name and filter.
Result<elastic::ExportOptions> read_export_options(const Settings& settings, elastic::ExportOptions options);
// Lines that give the command to resume that export. They hold no secret.
Result<std::string> resume_advice(const Settings& settings, const elastic::ExportOptions& options);

// Takes the variables that hold the tracer's secrets out of the environment, so that a traced command does not get
// them.
void forget_secret_variables();

}  // namespace dio::cli
