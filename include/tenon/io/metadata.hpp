// Text that is kept beside a file's tensors.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tenon {

/// Keys and values are UTF-8.
using Metadata = std::map<std::string, std::string, std::less<>>;

namespace detail {

/// Empty if there is no such key.
inline std::string_view value_of_key(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

}  // namespace detail
}  // namespace tenon
