// Links only if the components bring zlib with them.
#include <cstdint>
#include <tenon/data.hpp>
#include <tenon/export.hpp>
#include <tenon/inspect.hpp>
#include <tenon/io.hpp>
#include <tenon/rl.hpp>
#include <tenon/text.hpp>
#include <tenon/train.hpp>
#include <tenon/tune.hpp>

int main() try {
  if (tenon::Alphabet("ab").id("b") != 1) return 3;
  const tenon::ProgressBar bar("reading", 1);
  return tenon::read_idx<std::uint8_t, 1>("no such file").size() == 0 ? 1 : 2;
} catch (const tenon::Error&) {
  return 0;
} catch (...) {
  return 4;
}
