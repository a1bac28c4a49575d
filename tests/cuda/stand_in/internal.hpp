// What the stand-in's sources share. All of it is used under the lock that `call` takes.
#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <functional>
#include <memory>
#include <stand_in.hpp>
#include <vector>

// Null unless the program has AddressSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
[[gnu::weak]] void __sanitizer_print_stack_trace();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace stand_in::detail {

// calls.cpp

inline Settings settings;
inline Counters totals;
inline thread_local int current_device = 0;
inline thread_local cudaError_t last_error = cudaSuccess;

// Thrown inside a call, which then returns the status.
struct Refusal {
  int status;
  const char* reason;
  bool is_misuse = true;
  bool is_from_runtime = false;
};

template <class Status>
void require(bool condition, Status status, const char* reason) {
  if (!condition) throw Refusal{status, reason, true, std::is_same_v<Status, cudaError_t>};
}

enum class Kind {
  ordinary,
  release,    // Neither counted nor made to fail.
  completes,  // Does its work even when it is made to fail.
};

// Runs the body under the lock. Libraries return `failure` where the runtime refuses them.
int run_call(const char* name, int failure, Kind kind, const std::function<void()>& body);

inline cudaError_t call(const char* name, const std::function<void()>& body,
                        Kind kind = Kind::ordinary) {
  return static_cast<cudaError_t>(run_call(name, cudaErrorUnknown, kind, body));
}

// Streams, events, graphs, handles and descriptors are registered, so that stale ones show.
void add_object(std::shared_ptr<void> object, std::int64_t& live);
void remove_object(const void* object, std::int64_t& live);
bool is_live(const void* object);

template <class T>
T* create(std::int64_t& live, T value = T()) {
  const auto object = std::make_shared<T>(std::move(value));
  add_object(object, live);
  return object.get();
}

// memory.cpp

inline constexpr int pinned = -1;

struct Allocation {
  std::byte* begin;
  std::size_t size;
  int device;  // Or `pinned`.
  bool is_freed = false;
  int queued_uses = 0;
};

// The allocation that holds the range, which must be on the current device.
Allocation* on_current_device(const void* begin, std::size_t bytes, std::size_t alignment);

// Lets code reach the memory of the devices in a bit mask, and of no others.
void expose(unsigned devices);

// If the word points to pageable memory, changes its last byte so that using it faults.
void trap_host_pointer(std::byte* word);

inline std::uintptr_t address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

inline bool overlap(const void* a, std::size_t a_bytes, const void* b, std::size_t b_bytes) {
  return a_bytes > 0 && b_bytes > 0 && address(a) < address(b) + b_bytes &&
         address(b) < address(a) + a_bytes;
}

// Fills scratch memory with NaN; of a large one, only the first megabyte.
void scribble(void* scratch, std::size_t bytes);

// Keeps the ten bits of the fraction that TF32 has.
inline float round_to_tf32(float x) {
  if (x != x) return x;  // NOLINT(misc-redundant-expression)
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + 0x1000U) & 0xFFFFE000U);
}

// streams.cpp

struct Work {
  std::vector<Allocation*> uses;  // Null stands for none. A kernel's uses aren't known.
  std::function<void()> run;
};

void enqueue(cudaStream_t stream, Work work);

// For kernels and library calls, whose stream must be one of the current device.
void enqueue_on_current_device(cudaStream_t stream, Work work);

int device_of(cudaStream_t stream);
bool is_capturing(cudaStream_t stream);
bool others_are_busy(cudaStream_t stream);
void finish(cudaStream_t stream);

// Refuses a call that CUDA calls potentially unsafe, if a capture forbids those to this thread.
void require_no_capture();

// Makes sure that kernels queued before memory was freed do run, so that their use of it faults.
void note_free();

}  // namespace stand_in::detail
