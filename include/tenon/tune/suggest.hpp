// Decides a running trial's parameter, and records it.
#pragma once

#include <tenon/tune/search.hpp>
#include <tenon/tune/tpe.hpp>

namespace tenon::detail::tune {

class Suggestions {
 public:
  Suggestions(Search& search, std::size_t trial) : search_(&search), number_(trial) {}

  /// The same as before, if the trial has the parameter.
  double suggest(const std::string& name, const Domain& domain) {
    require_storable(name, "a parameter's name");
    double value = 0;
    {
      const Store::Reader study(search_->store);
      if (const std::optional<double> known = earlier_value(*study, name, domain)) return *known;
      value = choose(*study, name, domain);
    }
    Store::Writer study(search_->store);  // Other processes need not wait for the sampler.
    if (const std::optional<double> known = earlier_value(*study, name, domain)) return *known;
    study.append({set_param(study->trials[number_], name, domain, value)});
    asked_.insert(name);
    return value;
  }

 private:
  /// A trial that is continued keeps its values, even if the program's bounds have changed.
  std::optional<double> earlier_value(const History& study, const std::string& name,
                                      const Domain& domain) const {
    const StoredTrial& trial = running_trial(study, number_);
    const auto refuse = [&](const Domain& earlier, std::string_view where) {
      fail("the parameter ", in_quotes(name), " is ", earlier.description(), where,
           ", so it can't be ", domain.description());
    };
    if (const auto found = study.parameters.find(name);
        found != study.parameters.end() && !found->second.latest_domain->is_compatible(domain)) {
      refuse(*found->second.latest_domain, " in this study");
    }
    const auto own = trial.params.find(name);
    if (own == trial.params.end()) return std::nullopt;
    const Domain& earlier = *own->second.domain;
    if (!earlier.is_compatible(domain) || (asked_.contains(name) && earlier != domain))
      refuse(earlier, " in this trial");
    return own->second.value;
  }

  double choose(const History& study, const std::string& name, const Domain& domain) {
    if (const Json* fixed = study.trials[number_].fixed_param(name))
      return given_value(*fixed, name, domain);
    const Sampler& sampler = search_->options.sampler;
    if (const auto* tpe = std::get_if<TpeSampler>(&sampler)) {
      RecordRandom random = random_for(tpe->seed, name);
      if (const std::optional<double> value = planned(name, domain)) return *value;
      plan_ = TpeStep(study, number_, name, domain).choose(*tpe, random);
      return planned(name, domain).value_or(domain.from_unit(random.uniform()));
    }
    if (const auto* plain = std::get_if<RandomSampler>(&sampler))
      return domain.from_unit(random_for(plain->seed, name).uniform());
    if (domain.from_unit(0) == domain.from_unit(1)) return domain.from_unit(0);
    fail("trial ", number_, " has no value for ", in_quotes(name),
         "; a grid, and each trial that is enqueued beside it, must give every parameter");
  }

  RecordRandom random_for(std::uint64_t seed, std::string_view name) const {
    return RecordRandom(seed, number_, stable_hash(name));
  }

  std::optional<double> planned(const std::string& name, const Domain& domain) const {
    const auto found = plan_.find(name);
    if (found == plan_.end() || *found->second.domain != domain) return std::nullopt;
    return found->second.value;
  }

  /// A number out of bounds is used, as in Optuna: it may be a baseline.
  double given_value(const Json& given, const std::string& name, const Domain& domain) const {
    const std::optional<double> value = domain.value_of(given);
    if (value && domain.contains(*value)) return *value;
    const std::string misfit =
        join("trial ", number_, " is given ", printable_excerpt(python_json(given)), " for ",
             in_quotes(name), ", which is not ", domain.description());
    if (!value) fail(misfit);
    search_->options.warn(misfit);
    return *value;
  }

  Search* search_;
  std::size_t number_;
  /// Both are under the store's lock.
  Settings plan_;
  std::set<std::string> asked_;
};

}  // namespace tenon::detail::tune
