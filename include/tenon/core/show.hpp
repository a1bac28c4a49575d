// Puts words into compiler diagnostics. A mistake is a class template whose static_assert says what
// is wrong, and whose arguments, which the compiler prints, say where and with what.
#pragma once

#include <algorithm>
#include <tenon/core/name.hpp>
#include <utility>

namespace tenon::detail {

template <class...>
inline constexpr bool never = false;

/// Making the argument is what gives the error.
template <class Mistake>
constexpr void report(Mistake) {}

template <Name... Pieces>
struct Is {};

// Clang cuts a longer string short.
inline constexpr int piece_length = 32;

template <class Words, int Piece>
constexpr auto piece() {
  constexpr int start = Piece * piece_length;
  constexpr auto length =
      static_cast<std::size_t>(std::min(Words::text.size - start, piece_length));
  return Name<length + 1>(Words::text.text + start, length);
}

template <class Words, int... Piece>
constexpr auto in_pieces(std::integer_sequence<int, Piece...>) {
  return Is<piece<Words, Piece>()...>{};
}

template <class Words>
struct Pieces {
  static constexpr int count = (Words::text.size + piece_length - 1) / piece_length;
  using type = decltype(in_pieces<Words>(std::make_integer_sequence<int, count>()));
};

/// A type that the compiler prints as `Words::text`. GCC 12 crashes if the Text itself is the
/// argument, and nvcc if a reference to it is.
template <class Words>
using Show = typename Pieces<Words>::type;

constexpr Text text_of(std::string_view words) { return Text() << words; }

}  // namespace tenon::detail
