// A rule of a gate, such as "fsync.count>+10%": it is broken when what it says is true.
#pragma once

#include "analysis/diff/figures.h"
#include "dio/event.h"
#include "dio/result.h"

namespace dio {

struct Diff;

struct Rule {
  enum class Subject : uint8_t { call, total, findings };
  enum class Basis : uint8_t { value, change, percent };  // B, B - A, or that as a share of A

  std::string text;
  Subject subject = Subject::total;
  const Call* call = nullptr;
  Metric metric;  // for findings, only its name and quantity
  bool above = true;
  bool or_equal = false;
  Basis basis = Basis::value;
  long double limit = 0;  // a whole number, so that comparing is exact; a percentage is in thousandths

  static Result<Rule> parse(std::string_view text);
  bool is_broken_by(uint64_t before, uint64_t after) const;
};

struct Verdict {
  Rule rule;
  uint64_t before = 0;
  uint64_t after = 0;
  bool broken = false;

  std::string describe() const;  // printable: the rule and both values
};

Verdict judge(const Rule& rule, const Diff& diff);

}  // namespace dio
