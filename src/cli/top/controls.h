// What the keys do.
#pragma once

#include "cli/top/layout.h"

namespace dio::cli::top {

class Controls {
 public:
  enum class Effect : uint8_t { none, ask, save, quit };

  Controls(Question first, bool totals) : question(std::move(first)), look{.totals = totals} {}

  Effect press(int key, const Frame& frame);
  // Keeps the selection on its row when a new frame has moved that.
  void follow(const Frame& before, const Frame& now);

  Question question;
  Look look;

 private:
  Effect type(int key);
  Effect open(const Frame& frame);
  Effect go_back();
  Effect show(size_t view);

  std::vector<Question> opened_from_;
  bool is_typing_ = false;
};

}  // namespace dio::cli::top
