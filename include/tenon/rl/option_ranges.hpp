// Checks of options. NaN fails each of them.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <tenon/core/error.hpp>
#include <tenon/data/counts.hpp>
#include <tenon/io/number_text.hpp>

namespace tenon::detail {

/// For a count from a file, which must have room to go on.
inline void require_saved_count(const char* name, std::int64_t value) {
  if (value < 0 || value > std::numeric_limits<std::int64_t>::max() / 2)
    fail(name, " is ", value, ", which no run can have counted");
}

inline void require_share(const char* name, double value) {
  if (std::isnan(value) || value < 0 || value > 1)
    fail(name, " is ", exact_text(value), " but must be from 0 to 1");
}

inline void require_weight(const char* name, double value) {
  if (std::isnan(value) || value < 0 || value > std::numeric_limits<float>::max())
    fail(name, " is ", exact_text(value), " but must be finite and at least 0");
}

inline void require_above_zero(const char* name, double value) {
  if (!(value > 0)) fail(name, " is ", exact_text(value), " but must be above 0");
}

}  // namespace tenon::detail
