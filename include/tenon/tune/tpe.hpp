// The tree-structured Parzen estimator (Bergstra et al., "Algorithms for hyper-parameter
// optimization", 2011), with kernels that span several parameters.
#pragma once

#include <tenon/tune/parzen.hpp>
#include <tenon/tune/samplers.hpp>

namespace tenon::detail::tune {

/// Chooses a trial's next parameter, and with it those that have always come with that one, given
/// those that the trial has. So each branch of a conditional space is searched as a whole.
class TpeStep {
 public:
  TpeStep(const History& study, std::size_t trial, const std::string& name, const Domain& domain)
      : study_(&study), trial_(&study.trials[trial]) {
    const auto found = study.parameters.find(name);
    if (found == study.parameters.end()) return;
    rank_trials(found->second);
    free_.push_back({name, std::make_shared<Domain>(domain), &found->second});
    for (const auto& [other, parameter] : study.parameters) {
      if (other != name && !trial_->params.contains(other) &&
          trial_->fixed_param(other) == nullptr && is_in_all_ranked(parameter)) {
        free_.push_back({other, parameter.latest_domain, &parameter});
      }
    }
  }

  /// Empty while it is too early to do better than at random.
  Settings choose(const TpeSampler& sampler, RecordRandom& random) {
    const int startup_trials = std::max(sampler.startup_trials, 1);
    if (finished_ < startup_trials) return {};
    auto [good, bad] = densities(startup_trials);
    std::vector<double> best;
    std::pair<bool, double> best_promise;
    for (int count = 0; count < sampler.candidates; ++count) {
      std::vector<double> point = good.draw(random);
      std::vector<double> values(point.size());
      for (std::size_t axis = 0; axis < point.size(); ++axis) {
        values[axis] = free_[axis].domain->from_unit(point[axis]);
        point[axis] = free_[axis].domain->to_unit(values[axis]);
      }
      const std::pair promise(!was_tried(values), good.log_density(point) - bad.log_density(point));
      if (best.empty() || promise > best_promise) best = std::move(values), best_promise = promise;
    }
    Settings chosen;
    for (std::size_t axis = 0; axis < free_.size(); ++axis)
      chosen[free_[axis].name] = {free_[axis].domain, best[axis]};
    return chosen;
  }

 private:
  // Chosen on sixteen test functions of 1 to 12 parameters, none of them the benchmark's.
  static constexpr double good_share = 0.15;
  static constexpr double most_good = 25;
  /// Kernels narrow as trials finish: to this over their number, but not below `narrowest`.
  static constexpr double narrowing = 3;
  static constexpr double narrowest = 0.01;

  struct Free {
    std::string name;
    std::shared_ptr<const Domain> domain;
    const Parameter* parameter;
  };

  /// Complete trials come first, then pruned ones by how far they got.
  struct Ranked {
    double stage;
    double cost;
    std::size_t number;
    bool operator<(const Ranked& other) const {
      return std::tie(stage, cost, number) < std::tie(other.stage, other.cost, other.number);
    }
  };

  /// Failed trials count as bad, or the search would keep going where they are. So do running ones,
  /// which keeps parallel jobs apart.
  void rank_trials(const Parameter& parameter) {
    for (std::size_t number = 0; number < parameter.values.size(); ++number) {
      if (std::isnan(parameter.values[number])) continue;
      const StoredTrial& trial = study_->trials[number];
      if (is_finished(trial.state)) ++finished_;
      if (trial.state == TrialState::complete) {
        ranked_.push_back({-infinity, study_->cost(trial.value.value_or(not_a_number)), number});
      } else if (trial.state == TrialState::pruned && !trial.reports.empty()) {
        const auto& [step, value] = *trial.reports.rbegin();
        ranked_.push_back({-static_cast<double>(step), study_->cost(value), number});
      } else {
        unranked_.push_back(number);
      }
    }
    // An infinite cost is a failure by another name.
    std::erase_if(ranked_, [&](const Ranked& each) {
      if (each.cost == infinity) unranked_.push_back(each.number);
      return each.cost == infinity;
    });
  }

  bool is_in_all_ranked(const Parameter& parameter) const {
    return !ranked_.empty() && std::ranges::none_of(ranked_, [&](const Ranked& each) {
      return std::isnan(parameter.in(each.number));
    });
  }

  std::pair<Parzen, Parzen> densities(int startup_trials) {
    // Until enough trials have a value, it only keeps away from those that have none.
    const bool explores = std::cmp_less(ranked_.size(), startup_trials);
    const double known = explores ? finished_ : static_cast<double>(ranked_.size());
    const auto count =
        static_cast<std::size_t>(explores ? 0 : std::min(std::ceil(good_share * known), most_good));
    std::partial_sort(ranked_.begin(), ranked_.begin() + static_cast<std::ptrdiff_t>(count),
                      ranked_.end());
    std::vector<std::size_t> good;
    std::vector<std::size_t> bad = unranked_;
    for (std::size_t rank = 0; rank < ranked_.size() && !explores; ++rank)
      (rank < count ? good : bad).push_back(ranked_[rank].number);
    std::vector<double> weights(count);  // They fall evenly with the rank.
    for (std::size_t rank = 0; rank < count; ++rank)
      weights[rank] = 2 * static_cast<double>(count - rank) / static_cast<double>(count + 1);

    std::vector<Axis> axes;
    axes.reserve(free_.size() + trial_->params.size());
    for (const Free& each : free_) axes.push_back({each.domain.get(), each.parameter});
    std::vector<double> fixed;
    for (const auto& [name, setting] : trial_->params) {
      axes.push_back({setting.domain.get(), &study_->parameters.at(name)});
      fixed.push_back(setting.domain->to_unit(setting.value));
    }
    const double least = std::clamp(narrowing / known, narrowest, 1.0);
    std::pair made(Parzen(axes, good, std::move(weights), {least, true}),
                   Parzen(axes, bad, std::vector<double>(bad.size(), 1), {least, false}));
    for (; !fixed.empty(); fixed.pop_back()) {
      made.first.fix_last(fixed.back());
      made.second.fix_last(fixed.back());
    }
    return made;
  }

  /// Whether these values would make the trial a repeat of another, as in a small discrete space.
  bool was_tried(const std::vector<double>& values) const {
    if (!std::ranges::all_of(free_, [](const Free& each) { return each.domain->is_discrete(); }))
      return false;
    const auto is_repeat = [&](std::size_t number) {
      for (std::size_t axis = 0; axis < free_.size(); ++axis) {
        if (free_[axis].parameter->in(number) != values[axis]) return false;
      }
      return study_->trials[number].params.size() == free_.size() + trial_->params.size() &&
             std::ranges::all_of(trial_->params, [&](const auto& own) {
               return study_->parameters.at(own.first).in(number) == own.second.value;
             });
    };
    return std::ranges::any_of(ranked_, is_repeat, &Ranked::number) ||
           std::ranges::any_of(unranked_, is_repeat);
  }

  const History* study_;
  const StoredTrial* trial_;
  /// Of the trials that have the parameter.
  std::vector<Ranked> ranked_;
  std::vector<std::size_t> unranked_;
  int finished_ = 0;
  /// The parameter, and then those that come with it.
  std::vector<Free> free_;
};

}  // namespace tenon::detail::tune
