// Checks of the counts that users give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tenon/core/error.hpp>

namespace tenon::detail {

inline void require_count(const char* name, std::int64_t value, std::int64_t least = 1) {
  if (value < least) fail(name, " is ", value, " but must be at least ", least);
}

/// A negative number has become a huge one, and is shown as it was given.
inline void check_count(const char* name, std::size_t size) {
  require_count(name, static_cast<std::ptrdiff_t>(size));
}

inline void check_shard(std::size_t count, std::size_t index) {
  check_count("the number of shards", count);
  if (index >= count)
    fail("there is no shard ", static_cast<std::ptrdiff_t>(index), " among ", count);
}

}  // namespace tenon::detail
