// Runs a piece of a test under the real tracer, and makes a report of what it did.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <ostream>

#include "analysis/findings/report.h"
#include "support/tracing/tracer.h"

namespace dio {
void PrintTo(const Finding& finding, std::ostream* out);
}

namespace dio::test {

class Findings : public KernelTest {
 protected:
  // Runs `body` in a traced child, in the test's folder. Its descendants are traced too. Unless the options
  // say otherwise, any time counts as a cost, so that levels do not depend on this machine's speed.
  Report report_of(const std::function<void()>& body, const ReportOptions& options = {});
  std::vector<Finding> found(std::string_view id, const std::function<void()>& body, const ReportOptions& options = {});
  // The names of the calls that a finding of the last report gives as evidence.
  std::vector<std::string> evidence_of(const Finding& finding) const;

 private:
  EvidenceLines calls_;
};

// The value of a finding's figure. Throws if it has none of that name.
uint64_t figure(const Finding& finding, std::string_view name);

// A program with a fault, and the same program once it has followed the report's advice.
struct Twins {
  std::string_view name;
  std::string_view id;
  Severity severity;
  std::string message;  // these two are regular expressions
  std::string advice;
  std::function<void(bool fixed)> body;
  std::function<void()> prepare;  // not traced
};
void PrintTo(const Twins& twins, std::ostream* out);

class Advice : public Findings, public testing::WithParamInterface<Twins> {};

bool is_on_disk(const std::string& path);
void repeat(size_t times, const std::function<void(size_t)>& body);

// For a traced body. They throw if a call fails.
void write_bytes(int fd, size_t count);
size_t read_bytes(int fd, size_t most);

}  // namespace dio::test
