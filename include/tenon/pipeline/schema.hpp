// What a table's columns hold, and what they are expected to hold.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <tenon/data/preprocess/moments.hpp>
#include <tenon/data/struct_members.hpp>
#include <tenon/io/excerpt.hpp>
#include <tenon/io/number_text.hpp>

namespace tenon {

/// Of a column's numbers, or of its texts' lengths in bytes.
struct ColumnStatistics {
  std::string name;
  std::int64_t present = 0;
  /// An empty optional, NaN, or an empty text.
  std::int64_t missing = 0;
  double minimum = std::numeric_limits<double>::infinity();
  double maximum = -std::numeric_limits<double>::infinity();
  double mean = 0;
  double deviation = 0;
};

struct ColumnRule {
  std::string name;
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  bool may_be_missing = false;
};

using TableStatistics = std::vector<ColumnStatistics>;
using Schema = std::vector<ColumnRule>;

namespace detail {

/// NaN if it is missing.
template <class T>
double measure_of(const T& cell) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(cell);
  } else if constexpr (requires { cell.has_value(); }) {
    return cell ? detail::measure_of(*cell) : missing;
  } else if constexpr (requires { cell.native(); }) {
    return detail::measure_of(cell.native());
  } else {
    return cell.empty() ? missing : static_cast<double>(cell.size());
  }
}

}  // namespace detail

/// One pass over structs whose members are numbers, texts or optionals of those.
template <std::ranges::range Rows>
  requires detail::WalkableStruct<std::ranges::range_value_t<Rows>>
[[nodiscard]] TableStatistics table_statistics(Rows&& rows) {
  TableStatistics columns;
  for (std::string& name : detail::member_names<std::ranges::range_value_t<Rows>>())
    columns.push_back({std::move(name)});
  std::vector<detail::Moments> moments(columns.size());
  for (const auto& row : rows) {
    std::size_t next = 0;
    const auto add = [&](double value) {
      ColumnStatistics& column = columns[next];
      ++(std::isnan(value) ? column.missing : column.present);
      if (!std::isnan(value)) {
        column.minimum = std::min(column.minimum, value);
        column.maximum = std::max(column.maximum, value);
        moments[next].add(value);
      }
      ++next;
    };
    std::apply([&](const auto&... cell) { (add(detail::measure_of(cell)), ...); },
               detail::member_tuple(row));
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].mean = moments[i].mean;
    columns[i].deviation = moments[i].deviation();
  }
  return columns;
}

/// The tightest rules that the table meets. Widen those that new data may rightly exceed.
[[nodiscard]] inline Schema infer_schema(const TableStatistics& statistics) {
  Schema schema;
  for (const ColumnStatistics& column : statistics)
    schema.push_back({column.name, column.minimum, column.maximum, column.missing > 0});
  return schema;
}

/// Throws an Error that names every rule that the table breaks. Other columns are free.
inline void check_schema(const Schema& schema, const TableStatistics& statistics) {
  std::string found;
  for (const ColumnRule& rule : schema) {
    const auto note = [&](const auto&... words) {
      found += detail::join(found.empty() ? "" : "; ", detail::in_quotes(rule.name), " ", words...);
    };
    const auto column = std::ranges::find(statistics, rule.name, &ColumnStatistics::name);
    if (column == statistics.end()) {
      note("is no column");
      continue;
    }
    if (column->present + column->missing == 0) note("has no rows");
    if (column->missing > 0 && !rule.may_be_missing)
      note("is missing in ", column->missing, " of ", column->missing + column->present, " rows");
    if (column->minimum < rule.minimum) {
      note("has ", detail::exact_text(column->minimum), ", below ",
           detail::exact_text(rule.minimum));
    }
    if (column->maximum > rule.maximum) {
      note("has ", detail::exact_text(column->maximum), ", above ",
           detail::exact_text(rule.maximum));
    }
  }
  if (!found.empty()) detail::fail("the data doesn't fit its schema: ", found);
}

}  // namespace tenon
