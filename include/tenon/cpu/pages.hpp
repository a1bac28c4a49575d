// Asks the system for large pages, where it has them.
#pragma once

#include <cstddef>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace tenon::detail {

/// A product walks down the columns of large matrices, which in small pages is a page for each row.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20U;
  if (bytes >= 2 * page && std::align(page, page, memory, bytes) != nullptr)
    ::madvise(memory, bytes / page * page, MADV_HUGEPAGE);  // It is only advice, so it may fail.
#endif
}

}  // namespace tenon::detail
