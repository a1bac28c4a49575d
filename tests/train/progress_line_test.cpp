#include <doctest/doctest.h>

#include <cstddef>
#include <limits>
#include <tenon/train/progress_line.hpp>

using namespace tenon::detail;

namespace {

Progress under_way() {
  return {
      .title = "epoch 1", .done = 250, .total = 1000, .seconds = 5, .figures = {{"loss", 0.51234}}};
}

}  // namespace

TEST_CASE("durations show hours only when there are some") {
  CHECK(format_duration(7.9) == "0:07");
  CHECK(format_duration(3599) == "59:59");
  CHECK(format_duration(3723) == "1:02:03");
}

TEST_CASE("rates have three digits and a prefix") {
  CHECK(format_rate(0.25) == "0.25/s");
  CHECK(format_rate(999.4) == "999/s");
  CHECK(format_rate(999.6) == "1k/s");
  CHECK(format_rate(93'420) == "93.4k/s");
  CHECK(format_rate(2.5e6) == "2.5M/s");
}

TEST_CASE("a line shows the time left, and at the end the time taken") {
  Progress progress = under_way();
  CHECK(format_plain_line(progress) == "epoch 1 250/1000 50/s eta 0:15 loss=0.5123");
  progress.finished = true;
  CHECK(format_plain_line(progress) == "epoch 1 250/1000 50/s in 0:05 loss=0.5123");
}

TEST_CASE("a line has no rate before the first item, and shows a diverged loss") {
  Progress progress = under_way();
  progress.done = 0;
  progress.figures[0].value = std::numeric_limits<double>::quiet_NaN();
  CHECK(format_plain_line(progress) == "epoch 1 0/1000 loss=nan");
}

TEST_CASE("the bar shrinks, then goes, and then whole words go") {
  const Progress progress = under_way();
  CHECK(format_bar_line(progress, 79) ==
        "epoch 1 [#####---------------] 250/1000 50/s eta 0:15 loss=0.5123");
  CHECK(format_bar_line(progress, 50) == "epoch 1 [#----] 250/1000 50/s eta 0:15 loss=0.5123");
  CHECK(format_bar_line(progress, 49) == "epoch 1 250/1000 50/s eta 0:15 loss=0.5123");
  CHECK(format_bar_line(progress, 41) == "epoch 1 250/1000 50/s eta 0:15");
  for (std::size_t columns = 0; columns < 80; ++columns) {
    CHECK(format_bar_line(progress, columns).size() <= columns);
  }
}

TEST_CASE("the bar is full when there was nothing to do, or more was done than planned") {
  CHECK(format_bar_line({.title = "a", .figures = {}}, 13) == "a [#####] 0/0");
  CHECK(format_bar_line({.title = "a", .done = 3, .total = 2, .figures = {}}, 13) ==
        "a [#####] 3/2");
}
