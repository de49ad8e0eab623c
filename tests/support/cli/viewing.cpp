#include "support/cli/viewing.h"

namespace dio::test {
namespace {

std::string between(const std::string& text, const std::string& opening, const std::string& closing) {
  const size_t found = text.find(opening);
  if (found == std::string::npos) throw std::runtime_error("there is no " + opening + " in " + text);
  const size_t start = found + opening.size();
  return text.substr(start, text.find(closing, start) - start);
}

}  // namespace

Fields Answer::good() const {
  if (status != 200) throw std::runtime_error(head + body);
  return parse_fields(body);
}

Viewer::Viewer(const Words& words, const std::string& directory, const Words& environment, const Words& program)
    : process(Words{"env", "DISPLAY=", "WAYLAND_DISPLAY="} + environment + program + Words{"view"} + words, directory) {
  eventually([&] { return process.out().ends_with('\n') || !process.running(); });
  port = between(process.out() + process.err(), "http://127.0.0.1:", "/?token=");
  token = between(process.out(), "/?token=", "\n");
}

Answer Viewer::knock(const std::string& route, const Words& options) const {
  const TempDir scratch;
  const Finished curl = run(Words{"curl", "-qsSg", "--noproxy", "*", "-o", "body", "-D", "head", "-w", "%{http_code}",
                                  "http://127.0.0.1:" + port + route} +
                                options,
                            scratch.path());
  if (curl.status != 0) throw std::runtime_error(curl.err);
  return {.status = std::stoi(curl.out), .head = get_file(scratch / "head"), .body = get_file(scratch / "body")};
}

Answer Viewer::ask(const std::string& route, const Words& options) const {
  return knock(route, Words{"-H", "Authorization: Bearer " + token} + options);
}

Answer Viewer::post(const std::string& route, const std::string& body, const Words& options) const {
  const TempDir scratch;
  put_file(scratch / "query", body);
  return ask(route, Words{"--data-binary", "@" + scratch / "query"} + options);
}

Fields snapshot_in(const std::string& path) {
  return parse_fields(between(get_file(path), R"(<script type="application/json" id="snapshot">)", "<"));
}

void expect_no_login(const std::string& text) {
  // The last is both, as Basic authentication encodes them.
  for (const char* secret : {"some-user", "hunter2", "c29tZS11c2VyOmh1bnRlcjI"}) {
    EXPECT_EQ(text.find(secret), std::string::npos) << secret << " is in " << text.substr(0, 1000);
  }
}

}  // namespace dio::test
