#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <tenon/train/progress.hpp>
#include <thread>

using tenon::ProgressBar;

namespace {

/// What `write` prints to a stream that is no terminal.
std::string logged(const auto& write) {
  std::FILE* file = std::tmpfile();
  REQUIRE(file != nullptr);
  write(file);
  REQUIRE(std::fseek(file, 0, SEEK_SET) == 0);
  std::string text;
  for (int byte = 0; (byte = std::fgetc(file)) != EOF;) text += static_cast<char>(byte);
  std::fclose(file);
  return text;
}

/// What `write` prints, up to the first line break, to a terminal of this kind and width.
std::string displayed(const char* kind, unsigned short columns, const auto& write) {
  setenv("TERM", kind, 1);
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0));
  std::FILE* terminal = fdopen(open(ptsname(screen), O_WRONLY | O_NOCTTY), "w");
  REQUIRE(terminal != nullptr);
  winsize size{};
  size.ws_col = columns;
  REQUIRE(ioctl(fileno(terminal), TIOCSWINSZ, &size) == 0);

  write(terminal);
  std::fputc('\n', terminal);  // So that the loop below ends whatever was written.
  std::fflush(terminal);
  std::string text;
  for (char byte = 0; read(screen, &byte, 1) == 1 && byte != '\n';) text += byte;
  std::fclose(terminal);
  close(screen);
  return text;
}

}  // namespace

TEST_CASE("a log gets one plain line for a short loop, with the latest figures") {
  const std::string text = logged([](std::FILE* stream) {
    ProgressBar bar("epoch 1", 300, stream);
    for (int step = 1; step <= 100; ++step) {
      bar.show("loss", 1.0 / step);
      bar.show("step", step);
      bar.advance(3);
    }
  });
  CAPTURE(text);
  CHECK(text.starts_with("epoch 1 300/300 "));
  CHECK(text.ends_with(" loss=0.01 step=100\n"));
  CHECK(text.find_first_of("\r\n\x1B") == text.size() - 1);
}

TEST_CASE("a bar that an exception cuts short says how far it came") {
  const std::string text = logged([](std::FILE* stream) {
    const auto interrupted = [&] {
      ProgressBar bar("epoch 1", 10, stream);
      bar.advance(4);
      throw std::runtime_error("interrupted");
    };
    CHECK_THROWS(interrupted());
  });
  CHECK(text.starts_with("epoch 1 4/10 "));
  CHECK(text.ends_with("\n"));
}

TEST_CASE("a terminal gets one line, redrawn by the clock and not for each item") {
  const std::string text = displayed("xterm", 80, [](std::FILE* stream) {
    ProgressBar bar("work", 200, stream);
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    bar.advance(100);
    for (int item = 0; item < 100; ++item) bar.advance();
  });
  CAPTURE(text);
  CHECK(text.starts_with("\rwork [--------------------] 0/200\x1B[K"));
  CHECK(text.find("\rwork [##########----------] 100/200 ") != std::string::npos);
  CHECK(text.find("\rwork [####################] 200/200 ") != std::string::npos);
  CHECK(std::ranges::count(text, '\r') < 20);
}

TEST_CASE("a narrow terminal loses the bar, but not the final figures") {
  const std::string text = displayed("xterm", 12, [](std::FILE* stream) {
    ProgressBar bar("work", 2, stream);
    bar.show("loss", 0.25);
  });
  CAPTURE(text);
  CHECK(text.starts_with("\rwork 0/2\x1B[K"));
  CHECK(text.find("loss=0.25") != std::string::npos);
}

TEST_CASE("a dumb terminal is treated as a log") {
  const std::string text =
      displayed("dumb", 80, [](std::FILE* stream) { const ProgressBar bar("work", 2, stream); });
  CHECK(text.starts_with("work 0/2 in "));
}
