#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <ranges>
#include <tenon/io/excerpt.hpp>
#include <tenon/io/number_text.hpp>
#include <tenon/tune/python_json.hpp>

namespace tenon {
namespace detail::tune {

struct ValueAccess;

/// Takes 0.1F for 0.1, which converts back exactly.
struct Decimal {
  Decimal(float given) : value(parse_exact<double>(exact_text(given)).value_or(given)) {}
  Decimal(const std::convertible_to<double> auto& given) : value(static_cast<double>(given)) {}

  double value;
};

/// As Python compares them, for which True is 1; but NaN equals itself.
inline bool same_value(const Json& a, const Json& b) {
  const auto as_number = [](const Json& value) {
    return value.is_boolean() ? Json(value.get<bool>() ? 1 : 0) : value;
  };
  const auto is_nan = [](const Json& value) {
    return value.is_number_float() && std::isnan(value.get<double>());
  };
  return (is_nan(a) && is_nan(b)) || as_number(a) == as_number(b);
}

template <std::integral T>
bool can_hold(const Json& value) {
  using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  const auto within = [](std::integral auto number) {
    return std::cmp_greater_equal(number, Wide{std::numeric_limits<T>::min()}) &&
           std::cmp_less_equal(number, Wide{std::numeric_limits<T>::max()});
  };
  if (value.is_number_unsigned()) return within(value.get<std::uint64_t>());
  if (value.is_number_integer()) return within(value.get<std::int64_t>());
  if (!value.is_number_float()) return false;
  const auto number = value.get<double>();
  return number == std::floor(number) && std::abs(number) < 0x1p63 &&
         within(static_cast<std::int64_t>(number));
}

/// The JSON library would convert with a loss, and say nothing.
template <class T>
bool fits(const Json& value) {
  if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    return can_hold<T>(value);
  } else if constexpr (std::floating_point<T>) {
    if (!value.is_number()) return false;
    const double size = std::abs(value.get<double>());
    return !std::isfinite(size) || size <= std::numeric_limits<T>::max();
  } else if constexpr (requires { typename T::mapped_type; }) {
    return std::all_of(value.begin(), value.end(), fits<typename T::mapped_type>);
  } else if constexpr (std::ranges::range<T> && !std::same_as<T, std::string> &&
                       !std::same_as<T, Json>) {
    if constexpr (requires { std::tuple_size<T>::value; }) {
      if (value.size() != std::tuple_size_v<T>) return false;
    }
    return std::all_of(value.begin(), value.end(), fits<typename T::value_type>);
  } else {
    return true;
  }
}

/// Empty if T is another kind of thing, or too small.
template <class T>
std::optional<T> converted(const Json& value) {
  if (!fits<T>(value)) return std::nullopt;
  try {
    return std::make_optional<T>(value.get<T>());
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace detail::tune

/// A parameter or an attribute: nothing, a bool, a number, UTF-8 text, or a vector or a map from
/// text of those.
class TrialValue {
 public:
  TrialValue() = default;
  template <class T>
    requires(!std::same_as<T, TrialValue> && std::constructible_from<detail::tune::Json, const T&>)
  TrialValue(const T& value) : json_(value) {}  // NOLINT(modernize-pass-by-value): few T can move.
  TrialValue(float value) : json_(detail::tune::Decimal(value).value) {}

  /// Throws if T can't hold it.
  template <class T>
  T as() const {
    std::optional<T> value = detail::tune::converted<T>(json_);
    if (value) return *std::move(value);
    detail::fail("the value ", detail::printable_excerpt(detail::tune::python_json(json_)),
                 " does not fit the type that was asked for");
  }

  friend bool operator==(const TrialValue& a, const TrialValue& b) {
    return detail::tune::same_value(a.json_, b.json_);
  }
  /// As JSON.
  friend std::ostream& operator<<(std::ostream& out, const TrialValue& value) {
    return out << detail::tune::python_json(value.json_);
  }

 private:
  friend detail::tune::ValueAccess;

  // These let a vector or a map of values be one. As templates, they take nothing that converts.
  template <std::same_as<TrialValue> T>
  friend void to_json(detail::tune::Json& json, const T& value) {
    json = value.json_;
  }
  template <std::same_as<TrialValue> T>
  friend void from_json(const detail::tune::Json& json, T& value) {
    value.json_ = json;
  }

  detail::tune::Json json_;
};

using TrialValues = std::map<std::string, TrialValue, std::less<>>;

namespace detail::tune {

struct ValueAccess {
  static const Json& json(const TrialValue& value) { return value.json_; }
};

inline Json json_of(const TrialValues& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) object[name] = ValueAccess::json(value);
  return object;
}

inline TrialValues values_of(const Json& object) {
  TrialValues values;
  for (auto item = object.begin(); item != object.end(); ++item) values.emplace(item.key(), *item);
  return values;
}

}  // namespace detail::tune
}  // namespace tenon
