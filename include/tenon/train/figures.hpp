#pragma once

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tenon/io/messages.hpp>
#include <tenon/io/number_text.hpp>
#include <tenon/io/score.hpp>
#include <vector>

namespace tenon {

struct Figure {
  std::string name;
  double value;              ///< NaN until it is first computed
  std::optional<Goal> goal;  ///< if it is known
};

/// Named numbers, in the order of their first appearance.
class Figures {
 public:
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  bool contains(std::string_view name) const {
    return std::ranges::find(all_, name, &Figure::name) != all_.end();
  }

  /// Throws if there is none of this name.
  const Figure& at(std::string_view name) const {
    const auto found = std::ranges::find(all_, name, &Figure::name);
    if (found != all_.end()) return *found;
    detail::fail("no figure is named '", name,
                 "'; there are: ", detail::names_or_none(all_, &Figure::name));
  }
  double operator[](std::string_view name) const { return at(name).value; }

  void set(std::string_view name, double value, std::optional<Goal> goal = {}) {
    const auto found = std::ranges::find(all_, name, &Figure::name);
    if (found == all_.end()) {
      all_.push_back({std::string(name), value, goal});
    } else {
      found->value = value;
      if (goal) found->goal = goal;
    }
  }

 private:
  std::vector<Figure> all_;
};

/// "loss=0.3121 accuracy=0.8955"
inline std::ostream& operator<<(std::ostream& out, const Figures& figures) {
  const char* space = "";
  for (const Figure& figure : figures) {
    out << space << figure.name << '=' << detail::format_significant(figure.value, 4);
    space = " ";
  }
  return out;
}

namespace detail {

inline constexpr std::string_view validation_prefix = "validation_";

/// Only a loss is safe to guess at: to minimize an accuracy would go unnoticed.
inline std::optional<Goal> goal_by_name(std::string_view name) {
  return name.ends_with("loss") ? std::optional(Goal::minimize) : std::nullopt;
}

}  // namespace detail
}  // namespace tenon
