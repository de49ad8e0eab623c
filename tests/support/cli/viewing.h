// Runs `dio-trace view`, and asks it over HTTP with curl.
#pragma once

#include "support/cli/fixture.h"

namespace dio::test {

struct Answer {
  int status = 0;
  std::string head;
  std::string body;

  Fields good() const;  // throws unless the status is 200
};

class Viewer {
 public:
  // With no display, unless `environment` gives one. Returns once it has printed its address.
  Viewer(const Words& words, const std::string& directory, const Words& environment = {},
         const Words& program = {build_path("dio-trace")});

  // With curl's `options`, and without the token.
  Answer knock(const std::string& route, const Words& options = {}) const;
  Answer ask(const std::string& route, const Words& options = {}) const;
  Answer post(const std::string& route, const std::string& body, const Words& options = {}) const;

  Process process;
  std::string port;
  std::string token;
};

// What `report --html` has put into a page, up to where a browser would end it.
Fields snapshot_in(const std::string& path);
// For tests that log in as some-user:hunter2.
void expect_no_login(const std::string& text);

}  // namespace dio::test
