// Data of which each rank reads only its own part.
#pragma once

#include <tenon/train/batch_run.hpp>

namespace tenon {
namespace detail {

/// `Data` is a reference if the caller keeps it.
template <class Data>
struct PerRank {
  Data data;

  decltype(auto) operator()(std::int64_t epoch) { return detail::batches_of(data, epoch); }
  decltype(auto) operator()(std::int64_t epoch) const
    requires BatchSource<const std::remove_reference_t<Data>>
  {
    return detail::batches_of(std::as_const(data), epoch);
  }
};

template <class Data>
inline constexpr bool is_per_rank = false;
template <class Data>
inline constexpr bool is_per_rank<PerRank<Data>> = true;
template <class Data>
inline constexpr bool is_per_rank<const Data> = is_per_rank<Data>;

}  // namespace detail

/// Tells `fit` and `evaluate` that these batches are this rank's own, so they are not divided
/// again. Ranks may have unequal numbers of them.
///
///     fit(model, per_rank(files.shard(ranks, rank).map(decode).batch(32)));
template <class Data>
  requires detail::BatchSource<std::remove_reference_t<Data>>
detail::PerRank<Data> per_rank(Data&& batches) {
  return {std::forward<Data>(batches)};
}

}  // namespace tenon
