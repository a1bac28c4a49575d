// Finds the combinations of a grid that no trial has.
#pragma once

#include <tenon/tune/history.hpp>
#include <tenon/tune/samplers.hpp>

namespace tenon::detail::tune {

/// A trial's cell is known by its values, so those that Optuna ran or a user enqueued count too.
class Grid {
 public:
  explicit Grid(const GridSampler& sampler) {
    if (sampler.values.empty()) fail("a GridSampler needs at least one parameter");
    for (const auto& [name, given] : sampler.values) {
      Json values = Json::array();
      for (const TrialValue& value : given) {
        if (!index_of(values, ValueAccess::json(value))) values.push_back(ValueAccess::json(value));
      }
      if (values.empty()) fail("the grid has no value for ", in_quotes(name));
      require_storable(Json::array({name, values}), "the grid");
      if (cells_ > std::numeric_limits<std::uint64_t>::max() / values.size())
        fail("the grid has more than 2^64 combinations");
      cells_ *= values.size();
      axes_.emplace(name, std::move(values));
    }
  }

  /// An object with a value for each name, or null if there is none left.
  Json next(const History& study) {
    note_trials(study);
    while (taken_.erase(first_free_) > 0) ++first_free_;
    if (first_free_ == cells_) return nullptr;
    Json params;
    std::uint64_t stride = cells_;
    for (const auto& [name, values] : axes_) {
      stride /= values.size();
      params[name] = values[first_free_ / stride % values.size()];
    }
    return params;
  }

 private:
  static std::optional<std::size_t> index_of(const Json& values, const Json& value) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (same_value(values[index], value)) return index;
    }
    return std::nullopt;
  }

  std::optional<std::uint64_t> cell_of(const StoredTrial& trial) const {
    std::uint64_t cell = 0;
    for (const auto& [name, values] : axes_) {
      std::optional<std::size_t> index;
      if (const Json* fixed = trial.fixed_param(name)) {
        index = index_of(values, *fixed);
      } else if (const auto found = trial.params.find(name); found != trial.params.end()) {
        index = index_of(values, found->second.domain->shown(found->second.value));
      }
      if (!index) return std::nullopt;
      cell = cell * values.size() + *index;
    }
    return cell;
  }

  void note_trials(const History& study) {
    for (; seen_ < study.trials.size(); ++seen_) undecided_.insert(seen_);
    std::erase_if(undecided_, [&](std::size_t number) {
      const std::optional<std::uint64_t> cell = cell_of(study.trials[number]);
      if (cell && *cell >= first_free_) taken_.insert(*cell);
      return cell || is_finished(study.trials[number].state);
    });
  }

  std::map<std::string, Json> axes_;
  std::uint64_t cells_ = 1;
  std::uint64_t first_free_ = 0;
  std::set<std::uint64_t> taken_;  // from `first_free_` on
  std::size_t seen_ = 0;
  std::set<std::size_t> undecided_;  // trials that may yet get a cell
};

}  // namespace tenon::detail::tune
