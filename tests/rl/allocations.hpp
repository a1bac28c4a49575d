// Counts allocations. It replaces `new`, so only one file of a program may include it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace counted {
inline std::atomic<long> allocations = 0;
}  // namespace counted

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZER_OWNS_NEW
#endif
#endif

// NOLINTBEGIN(bugprone-reserved-identifier, misc-definitions-in-headers, misc-new-delete-overloads)
#if defined(SANITIZER_OWNS_NEW) || defined(__SANITIZE_ADDRESS__)
extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t) {
  ++counted::allocations;
}
#else
// The other forms call these two, and the standard `delete` calls `free`.
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++counted::allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes) != 0)
    throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
#endif
// NOLINTEND(bugprone-reserved-identifier, misc-definitions-in-headers, misc-new-delete-overloads)
