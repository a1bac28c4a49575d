// The wrapper that makes an optimizer train on all ranks.
#pragma once

#include <tenon/distributed/joining.hpp>
#include <tenon/ops/all_reduce.hpp>
#include <tenon/optim/minimization.hpp>
#include <tenon/train/model_group.hpp>

namespace tenon {

struct DataParallelOptions {
  /// Gradients set out as soon as so many bytes of them are ready. Larger buckets make fewer
  /// messages, and smaller ones leave more of the backward pass to hide them behind.
  std::int64_t bucket_bytes = 1 << 20;
};

namespace detail {

/// Sums the gradients over all ranks. The attribute is that of each AllReduce.
struct DataParallelStage : Stage {
  static constexpr const char* name = "data_parallel";

  static constexpr Value record(Value loss, double bucket_bytes) {
    require_option(*loss.graph, bucket_bytes >= 0 && bucket_bytes <= AllReduce::never_early,
                   "bucket_bytes");
    return emit_stage<DataParallelStage>(*loss.graph, {}, static_cast<std::int64_t>(bucket_bytes));
  }

  static constexpr void update(Update& update, Value stage) {
    const std::int64_t bucket_bytes = stage.node().attribute;
    Vec<Value> uses(update.trained.size);
    for (int i = 0; i < uses.size; ++i) {
      if (is_rows(update.trained[i].parameter)) uses[i] = make_dense(update.trained[i]);
    }
    for (int i = 0; i < uses.size; ++i) {
      auto& [weight, slope] = update.trained[i];
      slope = AllReduce::record(slope, bucket_bytes);
      if (uses[i]) weight = rows_with(AllReduce::record(uses[i], bucket_bytes), weight);
    }
  }

 private:
  /// Ranks look up different rows of a sparse table. Returns for each row whether this one did.
  static constexpr Value make_dense(Trained& rows) {
    const Value table = rows.parameter.operand(0);
    const Value targets = rows.parameter.operand(1);
    const Value zeros = zeros_like(table);
    const Value ids = cut(targets, {1, 0}, 1);
    rows = {table, scattered(zeros, targets, rows.gradient, 0)};
    return scattered(cut(zeros, {1, 0}, 1), ids, stretch(literal(table, 1), ids.shape()), 0);
  }

  /// All rows of the table, with the index -1 for those that no rank used.
  static constexpr Value rows_with(Value uses, Value table) {
    const Value row = iota(table.graph, ElementType::int64, uses.shape());
    const Value unused = compare<Equal>(uses, literal(uses, 0));
    const Value targets = select(unused, literal(row, -1), row);
    return gathered(table, stretch(targets, table.shape()), 0);
  }
};

}  // namespace detail

/// Each rank gives a run its own items, and all take the step that one process would take on all of
/// them. Before the first, they get the variables of rank 0.
///
///     action(g, "train", DataParallel(Adam{}).minimize(loss));
template <class Optimizer>
class DataParallel {
 public:
  constexpr explicit DataParallel(const Optimizer& optimizer, DataParallelOptions options = {})
      : optimizer_(optimizer), options_(options) {}

  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::wrapped(
        optimizer_, loss, options, &detail::Wrappers::parallel,
        {true, &detail::DataParallelStage::record, static_cast<double>(options_.bucket_bytes)});
  }

 private:
  Optimizer optimizer_;
  DataParallelOptions options_;
};

/// Gives every rank the variables of rank 0. Training does so by itself after any were set.
template <class Net, Device D>
void synchronize(Model<Net, D>& model) {
  detail::align_ranks(model, detail::Aligned::everything);
}

}  // namespace tenon
