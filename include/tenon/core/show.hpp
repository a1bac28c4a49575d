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

template <const Text& Whole, int Piece>
constexpr auto piece() {
  constexpr int start = Piece * piece_length;
  constexpr auto length = static_cast<std::size_t>(std::min(Whole.size - start, piece_length));
  return Name<length + 1>(Whole.text + start, length);
}

template <const Text& Whole, int... Piece>
constexpr auto in_pieces(std::integer_sequence<int, Piece...>) {
  return Is<piece<Whole, Piece>()...>{};
}

template <const Text& Whole>
constexpr auto in_pieces() {
  constexpr int count = (Whole.size + piece_length - 1) / piece_length;
  return in_pieces<Whole>(std::make_integer_sequence<int, count>());
}

/// A type that the compiler prints as the text. By reference, since GCC 12 crashes on the value.
template <const Text& Whole>
using Show = decltype(in_pieces<Whole>());

constexpr Text text_of(std::string_view words) { return Text() << words; }

}  // namespace tenon::detail
