// Sums over the ranks of a group. Only what a DataParallel optimizer expands to has them.
#pragma once

#include <tenon/ops/reduce.hpp>

namespace tenon::detail {

/// The sum of its first operand over all ranks. If it has a gradient, the number of ranks is its
/// second. The attribute is how many bytes are worth sending before any result is needed.
struct AllReduce : Primitive {
  static constexpr const char* name = "all_reduce";
  static constexpr Kind kind = Kind::forward;
  static constexpr bool linear = true;
  static constexpr std::int64_t never_early = std::int64_t{1} << 30U;

  static constexpr Value record(Value x, std::int64_t bucket_bytes = never_early,
                                Value ranks = {}) {
    return {x.graph,
            x.graph->add(info<AllReduce>, x.type(), x.shape(), bucket_bytes, x.id, ranks.id)};
  }

  /// The true rule is another sum over ranks, but all have the same gradient of the result.
  static constexpr Value gradient(const Backward& back, int operand) {
    return operand == 0 ? back.gradient * back[1] : Value{};
  }
};

/// RequireItems, but it is enough that some rank has them.
struct RequireItemsOnSomeRank : RequireItems {
  static constexpr const char* name = "require_items_on_some_rank";
};

}  // namespace tenon::detail
