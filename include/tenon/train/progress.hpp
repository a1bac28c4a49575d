#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <string_view>
#include <tenon/train/progress_line.hpp>
#include <utility>

namespace tenon {
namespace detail {

inline bool can_redraw(std::FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

inline std::size_t terminal_columns(std::FILE* stream) {
  winsize size{};
  const bool known = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return known ? size.ws_col : 80;
}

}  // namespace detail

/// Shows how far a loop has come, from its construction to the end of its scope.
///
///     ProgressBar bar("epoch 1", images);
///     for (...) {
///       bar.show("loss", loss);
///       bar.advance(batch_size);
///     }
///
/// On a terminal, one line is redrawn ten times a second:
///
///     epoch 1 [########------------] 25600/60000 93.4k/s eta 0:00 loss=0.5123
///
/// A file or pipe gets a plain line every ten seconds, and one at the end. Use a bar from one
/// thread at a time.
class ProgressBar {
 public:
  /// A `total` for a loop of unknown length.
  static constexpr std::size_t unknown_total = detail::unknown_total;

  /// `stream` must stay open for as long as the bar lives.
  ProgressBar(std::string title, std::size_t total, std::FILE* stream = stderr)
      : stream_(stream), redraws_(detail::can_redraw(stream)) {
    progress_.title = std::move(title);
    progress_.total = total;
    if (redraws_) print();
  }

  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Prints the last state and ends the line, also when an exception cuts the loop short.
  ~ProgressBar() {
    progress_.finished = true;
    try {
      print();
    } catch (const std::bad_alloc&) {
      std::fputc('\n', stream_);
    }
  }

  /// Counts `items` more as done.
  void advance(std::size_t items = 1) {
    progress_.done += items;
    if (is_due()) print();
  }

  /// Counts `items` that an earlier run did, so that the rate leaves them out.
  void skip(std::size_t items) {
    progress_.done += items;
    progress_.skipped += items;
  }

  /// Whether `advance` would print now.
  bool is_due() const {
    using namespace std::chrono_literals;
    return Clock::now() - printed_ >= (redraws_ ? 100ms : 10'000ms);
  }

  /// Shows name=value from the next redraw on, in place of an earlier value of that name.
  void show(std::string_view name, double value) {
    auto& figures = progress_.figures;
    const auto figure = std::ranges::find(figures, name, &detail::ProgressFigure::name);
    if (figure == figures.end()) {
      figures.push_back({std::string(name), value});
    } else {
      figure->value = value;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void print() {
    printed_ = Clock::now();
    progress_.seconds = std::chrono::duration<double>(printed_ - started_).count();
    std::string line;
    if (redraws_) {
      // Some terminals wrap as soon as the last column is written.
      line = detail::format_bar_line(progress_, detail::terminal_columns(stream_) - 1);
      // The last line is never redrawn, so it may wrap rather than lose figures.
      std::string whole = detail::format_plain_line(progress_);
      if (progress_.finished && line.size() < whole.size()) line = std::move(whole);
      line = detail::join("\r", line, "\x1B[K");  // Erases what is left of a longer line.
    } else {
      line = detail::format_plain_line(progress_);
    }
    if (progress_.finished || !redraws_) line += '\n';
    std::fputs(line.c_str(), stream_);
    std::fflush(stream_);
  }

  std::FILE* stream_;
  bool redraws_;
  detail::Progress progress_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point printed_ = started_;
};

}  // namespace tenon
