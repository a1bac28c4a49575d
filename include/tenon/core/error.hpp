// The library's exception, and how its messages are made.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tenon {

/// Every failure that only run time can know. Thrown in release builds too.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

[[gnu::cold, gnu::noinline]] inline void append(std::string& text, std::string_view part) {
  text += part;
}
[[gnu::cold, gnu::noinline]] void append(std::string& text, std::integral auto part) {
  text += std::to_string(part);
}

/// Joins strings and integers.
template <class... Parts>
[[gnu::cold]] std::string join(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// Throws an Error whose message is the parts joined.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(join("tenon: ", parts...));
}

/// For a message that goes into another, which has the library's name already.
inline std::string_view without_library_name(std::string_view message) {
  constexpr std::string_view prefix = "tenon: ";
  return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
}

}  // namespace detail
}  // namespace tenon
