// The values that a parameter can take. Optuna calls this a distribution.
#pragma once

#include <algorithm>
#include <charconv>
#include <tenon/tune/value.hpp>

namespace tenon::detail::tune {

/// A value is held as a double: the number itself, or the index of a choice.
class Domain {
 public:
  static Domain of_reals(double low, double high, bool log, std::optional<double> step) {
    Domain domain(Kind::real, low, high, log);
    if (step) domain.cut_into_steps(*step);
    return domain;
  }

  static Domain of_integers(double low, double high, bool log, double step) {
    Domain domain(Kind::integer, low, high, log);
    domain.cut_into_steps(step);
    return domain;
  }

  static Domain of_choices(Json choices) {
    if (!choices.is_array() || choices.empty()) throw Flaw("it needs at least one choice");
    Domain domain(Kind::categorical, 0, static_cast<double>(choices.size() - 1), false);
    domain.cut_into_steps(1);
    domain.choices_ = std::move(choices);
    return domain;
  }

  /// Also reads the classes from before Optuna 3, whose names say what their attributes don't.
  static Domain parse(std::string_view text) {
    const std::optional<Json> stored = parse_python_json(text);
    if (!stored) throw Flaw("a distribution is not JSON");
    const auto name = stored->at("name").get<std::string>();
    const Json& given = stored->at("attributes");
    if (name == "CategoricalDistribution") return of_choices(given.at("choices"));
    const auto low = given.at("low").get<double>();
    const auto high = given.at("high").get<double>();
    const bool log = given.value("log", name.ends_with("LogUniformDistribution"));
    if (name.starts_with("Int")) return of_integers(low, high, log, given.value("step", 1.0));
    if (name != "FloatDistribution" && !name.ends_with("UniformDistribution"))
      throw Flaw(join("the distribution ", in_quotes(name), " is unknown"));
    const Json step = given.value("step", given.value("q", Json()));
    return of_reals(low, high, log,
                    step.is_null() ? std::nullopt : std::optional(step.get<double>()));
  }

  /// As a journal has it.
  std::string text() const {
    if (is_categorical()) {
      return python_json(
          {{"name", "CategoricalDistribution"}, {"attributes", {{"choices", choices_}}}});
    }
    const Json step = is_discrete() ? shown(step_) : Json();
    return python_json(
        {{"name", kind_ == Kind::real ? "FloatDistribution" : "IntDistribution"},
         {"attributes",
          {{"low", shown(low_)}, {"high", shown(high_)}, {"log", log_}, {"step", step}}}});
  }

  /// For messages.
  std::string description() const {
    if (is_categorical()) return join("one of ", printable_excerpt(python_json(choices_)));
    const bool has_step = is_discrete() && (kind_ == Kind::real || step_ != 1);
    return join(kind_ == Kind::real ? "a float" : "an int", " from ", python_json(shown(low_)),
                " to ", python_json(shown(high_)), log_ ? " on a log scale" : "",
                has_step ? join(" in steps of ", python_json(shown(step_))) : "");
  }

  bool is_categorical() const { return kind_ == Kind::categorical; }
  bool is_discrete() const { return step_ > 0; }
  /// How many values a discrete one has.
  double count() const { return last_step_ + 1; }

  /// Between trials, only bounds and steps may change.
  bool is_compatible(const Domain& other) const {
    return kind_ == other.kind_ && log_ == other.log_ &&
           std::ranges::equal(choices_, other.choices_, same_value);
  }
  bool operator==(const Domain& other) const {
    return is_compatible(other) && low_ == other.low_ && high_ == other.high_ &&
           step_ == other.step_;
  }

  /// Whether `shown` can take it, be it out of bounds.
  bool can_mean(double value) const {
    if (is_categorical()) return value >= 0 && value <= high_ && value == std::floor(value);
    if (kind_ == Kind::integer && std::isinf(value)) return false;
    return !std::isnan(value) && (!log_ || value > 0);
  }
  bool contains(double value) const {
    if (value < low_ || value > high_) return false;
    return !is_discrete() || std::abs(std::remainder(value - low_, step_)) < 1e-6 * step_;
  }

  /// What the user sees of a value.
  Json shown(double value) const {
    if (is_categorical()) return choices_[static_cast<std::size_t>(value)];
    const bool is_whole = kind_ == Kind::integer && std::abs(value) < 0x1p63;
    return is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }
  /// The reverse, if there is one.
  std::optional<double> value_of(const Json& given) const {
    for (std::size_t index = 0; index < choices_.size(); ++index) {
      if (same_value(choices_[index], given)) return static_cast<double>(index);
    }
    if (is_categorical() || !given.is_number()) return std::nullopt;
    const auto value = given.get<double>();
    if (!can_mean(value) || (kind_ == Kind::integer && value != std::floor(value)))
      return std::nullopt;
    return value;
  }

  /// Samplers see each domain as [0, 1], in which a discrete value has a cell around it.
  double to_unit(double value) const {
    if (end_ == start_) return 0.5;
    return std::clamp((scaled(value) - start_) / (end_ - start_), 0.0, 1.0);
  }
  double from_unit(double unit) const {
    const double point = std::lerp(start_, end_, unit);
    const double value = log_ ? std::exp(point) : point;
    if (!is_discrete()) return std::clamp(value, low_, high_);
    const double steps = std::clamp(std::round((value - low_) / step_), 0.0, last_step_);
    return std::clamp(after(steps), low_, high_);
  }

  /// What is wrong with a domain. Whoever catches it knows the parameter's name, or the line.
  struct Flaw : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

 private:
  enum class Kind : std::uint8_t { real, integer, categorical };

  Domain(Kind kind, double low, double high, bool log)
      : kind_(kind), log_(log), low_(low), high_(high), start_(scaled(low)), end_(scaled(high)) {
    if (!std::isfinite(high - low)) throw Flaw("its bounds, and their distance, must be finite");
    if (low > high)
      throw Flaw(join("low, ", exact_text(low), ", is above high, ", exact_text(high)));
    if (log && low <= 0) throw Flaw("on a log scale, low must be above 0");
  }

  /// Lowers the upper bound to the last step, unless only rounding keeps it from being one.
  void cut_into_steps(double step) {
    const double steps = (high_ - low_) / step;
    if (!(step > 0) || !std::isfinite(step + steps)) throw Flaw("its step must be above 0");
    if (log_ && (kind_ == Kind::real || step != 1)) throw Flaw("a log scale can't have a step");
    step_ = step;
    const double slack = kind_ == Kind::real ? std::min(1e-6 * steps, 1e-2) : 0;
    last_step_ = std::floor(steps + slack);
    high_ = std::clamp(after(last_step_), low_, high_);
    start_ = scaled(low_ - step / 2);
    end_ = scaled(high_ + step / 2);
  }

  /// Three steps of 0.1 make 0.3, and not 0.30000000000000004.
  double after(double steps) const {
    const double value = low_ + steps * step_;
    const double size = std::max(std::abs(low_), std::abs(value));
    if (kind_ != Kind::real || steps == 0 || step_ < 1e-12 * size || size > 1e14) return value;
    std::array<char, 400> digits{};
    const int decimals = 14 - static_cast<int>(std::floor(std::log10(size)));
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                              std::chars_format::fixed, decimals)
                    .ptr;
    return parse_exact<double>({digits.data(), end}).value_or(value) + 0.0;  // Never -0.
  }

  double scaled(double value) const { return log_ ? std::log(value) : value; }

  Kind kind_;
  bool log_;
  double low_, high_;
  double start_, end_;  // of the scale
  double step_ = 0;
  double last_step_ = 0;
  Json choices_;
};

}  // namespace tenon::detail::tune
