// Places in the user's program.
#pragma once

#include <tenon/core/name.hpp>

namespace tenon::detail {

/// A line of the user's program. Line 0 is unknown.
struct Site {
  const char* file;
  unsigned line;
};

/// As a default argument, `Caller caller = {}` catches the line of the call.
struct Caller : Site {
  constexpr Caller(const char* file_name = __builtin_FILE(), unsigned number = __builtin_LINE())
      : Site{file_name, number} {}
};

/// "model.cpp:12"
constexpr Text describe(Site site) {
  if (site.line == 0) return Text() << "an unknown line";
  const char* name = site.file;
  for (const char* at = site.file; *at != '\0'; ++at) {
    if (*at == '/') name = at + 1;
  }
  return Text() << name << ':' << Index{site.line};
}

}  // namespace tenon::detail
