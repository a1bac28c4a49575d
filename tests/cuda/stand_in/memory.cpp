// Device and pinned memory. Each allocation has pages of its own, whose addresses are never used
// again. A device's pages can be reached only while its work runs.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>

#include "internal.hpp"

namespace stand_in::detail {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t gap = 4 * page;
constexpr std::size_t reserved_bytes = std::size_t{1} << 41U;
constexpr std::uintptr_t trap_bit = std::uintptr_t{1} << 63U;  // No address has only this top bit.
constexpr int map_flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Space {
  std::byte* base =
      static_cast<std::byte*>(mmap(nullptr, reserved_bytes, PROT_NONE, map_flags, -1, 0));
  std::size_t used = 0;
  std::map<std::uintptr_t, Allocation> all;  // By the end of their pages, freed ones too.
  std::vector<Allocation*> live;
  unsigned exposed = 0;

  bool holds(std::uintptr_t at) const { return at - address(base) < reserved_bytes; }
};

Space& space() {
  static auto* const only = new Space;
  return *only;
}

std::size_t round_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit * unit; }
std::byte* first_page(const Allocation& memory) {
  return memory.begin - address(memory.begin) % page;
}

void protect(const Allocation& memory, bool is_open) {
  const int access = is_open ? PROT_READ | PROT_WRITE : PROT_NONE;
  if (mprotect(first_page(memory), round_up(memory.size, page), access) != 0) {
    undefined("the host refused to map memory");
  }
}

Allocation* owner_of_page(const void* at) {
  const auto found = space().all.upper_bound(address(at));
  const bool is_owner =
      found != space().all.end() && address(at) >= address(first_page(found->second));
  return is_owner ? &found->second : nullptr;
}

// Null for pageable memory.
Allocation* holder(const void* begin, std::size_t bytes) {
  require(begin != nullptr, cudaErrorInvalidValue, "a pointer is null");
  if (!space().holds(address(begin))) return nullptr;
  Allocation* memory = owner_of_page(begin);
  require(memory != nullptr && bytes <= memory->size &&
              address(begin) - address(memory->begin) <= memory->size - bytes,
          cudaErrorInvalidValue, "a range leaves its allocation");
  require(!memory->is_freed, cudaErrorInvalidValue, "memory was freed");
  return memory;
}

struct sigaction previous_handler;

void explain_fault(int, siginfo_t* info, void*) {
  sigaction(SIGSEGV, &previous_handler, nullptr);  // Returning hands the fault to it.
  // For a pointer with the trap bit, the processor doesn't tell the address.
  if (info->si_code == SI_KERNEL && space().exposed != 0) {
    undefined("a kernel used an invalid pointer, such as one to pageable host memory");
  }
  if (!space().holds(address(info->si_addr))) return;
  const Allocation* memory = owner_of_page(info->si_addr);
  if (memory == nullptr) undefined("an access lies outside every allocation");
  if (memory->is_freed) undefined("memory was used after it was freed");
  undefined(space().exposed == 0 ? "host code used device memory"
                                 : "a kernel used the memory of another device");
}

// Repeated, since doctest installs a handler of its own for each case.
void watch_faults() {
  struct sigaction handler{};
  struct sigaction replaced{};
  handler.sa_sigaction = explain_fault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &replaced);
  if (replaced.sa_sigaction != explain_fault) previous_handler = replaced;
}

void* allocate(std::size_t bytes, int device) {
  require_no_capture();
  if (bytes == 0) return nullptr;
  Space& memory = space();
  std::size_t taken = 0;
  for (const Allocation* other : memory.live) taken += other->device == device ? other->size : 0;
  if (bytes > settings.memory_limit || taken > settings.memory_limit - bytes) {
    throw Refusal{cudaErrorMemoryAllocation, "over the memory limit", false, true};
  }
  const std::size_t mapped = round_up(bytes, page);
  std::byte* const first = memory.base + memory.used + gap;
  memory.used += gap + mapped;
  if (memory.base == MAP_FAILED || memory.used > reserved_bytes) undefined("out of addresses");

  // At the end of its pages, so that most overruns fault even without ASan.
  std::byte* const begin = first + mapped - round_up(bytes, 256);
  Allocation& made = memory.all[address(first + mapped)] = {begin, bytes, device};
  memory.live.push_back(&made);
  protect(made, true);
  std::memset(first, 0xFF, mapped);
  protect(made, device == pinned);
  if (__asan_poison_memory_region != nullptr) {
    __asan_poison_memory_region(first, address(begin) - address(first));
    __asan_poison_memory_region(begin + bytes, round_up(bytes, 256) - bytes);
  }
  watch_faults();
  ++(device == pinned ? totals.pinned_allocations : totals.device_allocations);
  ++(device == pinned ? totals.live_pinned_allocations : totals.live_device_allocations);
  return begin;
}

void release(void* pointer, bool is_pinned) {
  require_no_capture();
  if (pointer == nullptr) return;
  Allocation* memory = owner_of_page(pointer);
  require(memory != nullptr && memory->begin == pointer && !memory->is_freed &&
              (memory->device == pinned) == is_pinned,
          cudaErrorInvalidValue, "not a live allocation of this kind");
  if (memory->queued_uses > 0) undefined("memory was freed while queued work uses it");
  memory->is_freed = true;
  std::erase(space().live, memory);
  protect(*memory, false);
  madvise(first_page(*memory), round_up(memory->size, page), MADV_DONTNEED);
  --(is_pinned ? totals.live_pinned_allocations : totals.live_device_allocations);
  note_free();
}

bool is_on_device(const Allocation* memory) {
  return memory != nullptr && memory->device != pinned;
}

}  // namespace

Allocation* on_current_device(const void* begin, std::size_t bytes, std::size_t alignment) {
  Allocation* memory = holder(begin, bytes);
  require(memory != nullptr && memory->device == current_device, cudaErrorInvalidValue,
          "memory is not on the current device");
  require(address(begin) % alignment == 0, cudaErrorInvalidValue, "a pointer is misaligned");
  return memory;
}

void expose(unsigned devices) {
  const unsigned changed = std::exchange(space().exposed, devices) ^ devices;
  if (changed == 0) return;
  for (const Allocation* memory : space().live) {
    const unsigned bit = memory->device == pinned ? 0 : 1U << memory->device;
    if ((changed & bit) != 0) protect(*memory, (devices & bit) != 0);
  }
}

void scribble(void* scratch, std::size_t bytes) {
  if (bytes > 0) std::memset(scratch, 0xFF, std::min(bytes, std::size_t{1} << 20U));
}

void trap_host_pointer(std::byte* word) {
  std::uintptr_t value = 0;
  std::memcpy(&value, word, sizeof value);
  // Heaps, stacks and position-independent programs lie in the upper half of user space.
  if (value >> 46U != 1 || space().holds(value)) return;
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (mincore(reinterpret_cast<void*>(value / page * page), 1, &is_resident) != 0) return;
  if ((is_resident & 1U) == 0) return;
  // Only the last byte changes, since the word may be smaller members followed by stale padding.
  value |= trap_bit;
  std::memcpy(word, &value, sizeof value);
}

}  // namespace stand_in::detail

using namespace stand_in::detail;

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  return call(__func__, [&] { *pointer = allocate(bytes, current_device); });
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  return call(__func__, [&] { *pointer = allocate(bytes, pinned); });
}

cudaError_t cudaFree(void* pointer) {
  return call(__func__, [&] { release(pointer, false); }, Kind::release);
}

cudaError_t cudaFreeHost(void* pointer) {
  return call(__func__, [&] { release(pointer, true); }, Kind::release);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] {
    require(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection, "no such direction");
    const bool is_captured = is_capturing(stream);
    if (bytes == 0) return;
    Allocation* target = holder(to, bytes);
    Allocation* source = holder(from, bytes);
    const int direction = (is_on_device(source) ? 2 : 0) + (is_on_device(target) ? 1 : 0);
    if (kind != cudaMemcpyDefault && kind != direction) {
      undefined("a copy's pointers don't match its direction");
    }
    if (overlap(to, bytes, from, bytes)) undefined("a copy's ranges overlap");

    Work work{{target, source}, [=] { std::memcpy(to, from, bytes); }};
    // Pageable memory is staged before the call returns. A copy to it only "might" be synchronous.
    if (direction == cudaMemcpyHostToDevice && source == nullptr && !is_captured) {
      work.run = [to, staged = std::string(static_cast<const char*>(from), bytes)] {
        staged.copy(static_cast<char*>(to), staged.size());
      };
    }
    if (direction == cudaMemcpyHostToDevice) {
      ++totals.uploads;
      if (!is_captured && others_are_busy(stream)) ++totals.overlapped_uploads;
    }
    enqueue(stream, std::move(work));
    if (direction == cudaMemcpyHostToHost && !is_captured) finish(stream);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    const int device = device_of(stream);
    if (bytes == 0) return;
    Allocation* target = holder(to, bytes);
    require(target != nullptr && target->device == device, cudaErrorInvalidValue,
            "memory is not on the stream's device");
    enqueue(stream, {{target}, [=] { std::memset(to, value, bytes); }});
  });
}
