// Text in aligned columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::detail {

using TableRow = std::vector<std::string>;

/// `alignments` has '<' or '>' for each column.
inline void print_table(std::ostream& out, std::string_view alignments,
                        const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(alignments.size());
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - row[i].size(), ' ');
      line += alignments[i] == '<' ? row[i] + gap : gap + row[i];
      line += "  ";
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

/// "1,234,567", in any locale.
inline std::string with_commas(double number) {
  std::string digits = std::to_string(std::round(number));
  digits.resize(std::min(digits.size(), digits.find_first_not_of("0123456789")));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

}  // namespace tenon::detail
