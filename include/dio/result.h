// The one way that dio's functions fail: a Result holds either a value or an Error.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace dio {

// Printed as "context: cause", with the hint on a line of its own.
struct Error {
  std::string context;  // what could not be done: "cannot open trace.dio"
  std::string cause;    // why: "permission denied"; may be empty
  std::string hint;     // what the user can do about it; may be empty
  int code = 0;         // the errno behind the cause, or 0

  std::string message() const { return cause.empty() ? context : context + ": " + cause; }
};

template <class T = void>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  explicit operator bool() const { return ok(); }

  // These throw std::bad_variant_access when asked for the side that is not there.
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_.has_value(); }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace dio
