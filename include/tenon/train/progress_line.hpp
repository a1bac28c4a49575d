// The text of a progress report, apart from clocks and terminals.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tenon/core/error.hpp>
#include <tenon/io/number_text.hpp>
#include <vector>

namespace tenon::detail {

/// A number shown as name=value.
struct ProgressFigure {
  std::string name;
  double value;
};

inline constexpr std::size_t unknown_total = ~std::size_t{0};

struct Progress {
  std::string title;
  std::size_t done = 0;
  std::size_t total = 0;
  double seconds = 0;
  bool finished = false;
  std::vector<ProgressFigure> figures;
  std::size_t skipped = 0;  // of those that are done
};

/// "0:07", "12:34" or "1:02:03".
inline std::string format_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds, 0.0, 1e12));
  const auto padded = [](std::int64_t part) { return join(part < 10 ? ":0" : ":", part); };
  if (whole < 3600) return join(whole / 60, padded(whole % 60));
  return join(whole / 3600, padded(whole / 60 % 60), padded(whole % 60));
}

/// "0.25/s", "812/s" or "93.4k/s".
inline std::string format_rate(double per_second) {
  constexpr std::array prefixes{"", "k", "M", "G"};
  std::size_t prefix = 0;
  for (; per_second >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) per_second /= 1000;
  return join(format_significant(per_second, 3), prefixes[prefix], "/s");
}

/// Count, rate, time and figures. The rate is the mean since the start.
inline std::string format_statistics(const Progress& progress) {
  const bool bounded = progress.total != unknown_total;
  std::string text = bounded ? join(progress.done, "/", progress.total) : join(progress.done);
  if (progress.done > progress.skipped && progress.seconds > 0) {
    const double rate = static_cast<double>(progress.done - progress.skipped) / progress.seconds;
    text += join(" ", format_rate(rate));
    if (bounded && !progress.finished && progress.done < progress.total) {
      const auto left = static_cast<double>(progress.total - progress.done);
      text += join(" eta ", format_duration(left / rate));
    }
  }
  if (progress.finished) text += join(" in ", format_duration(progress.seconds));
  for (const auto& [name, value] : progress.figures) {
    text += join(" ", name, "=", format_significant(value, 4));
  }
  return text;
}

/// For logs.
inline std::string format_plain_line(const Progress& progress) {
  return join(progress.title, " ", format_statistics(progress));
}

/// For a terminal: at most `columns` bytes, since a line that wraps can't be redrawn. The bar
/// shrinks, then goes, before any text is cut.
inline std::string format_bar_line(const Progress& progress, std::size_t columns) {
  constexpr std::size_t widest = 20;
  constexpr std::size_t narrowest = 5;
  constexpr std::size_t frame = 3;  // Two brackets and a space.

  std::string line = format_plain_line(progress);
  if (progress.total != unknown_total && line.size() + frame + narrowest <= columns) {
    // Whole steps of `narrowest` keep the bar still while the figures change length.
    const std::size_t room = columns - line.size() - frame;
    const std::size_t width = std::min(widest, room - room % narrowest);
    const double fraction =
        progress.done >= progress.total
            ? 1.0
            : static_cast<double>(progress.done) / static_cast<double>(progress.total);
    std::string bar(static_cast<std::size_t>(fraction * static_cast<double>(width)), '#');
    bar.resize(width, '-');
    line.insert(progress.title.size(), join(" [", bar, "]"));
  } else if (line.size() > columns) {
    // Half a number would mislead, so cut between words.
    const std::size_t space = line.rfind(' ', columns);
    line.resize(space == std::string::npos ? 0 : space);
  }
  return line;
}

}  // namespace tenon::detail
