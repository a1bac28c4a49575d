// Memory on the host for copies of tensors.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <tenon/core/platform.hpp>
#include <utility>

namespace tenon::detail {

/// Uninitialized scratch memory. A copy has the same room, but not the contents.
class HostBuffer {
 public:
  HostBuffer() = default;
  HostBuffer(const HostBuffer& other) {
    if (!reserve(other.bytes_)) throw std::bad_alloc();
  }
  HostBuffer(HostBuffer&& other) noexcept
      : memory_(std::move(other.memory_)), bytes_(std::exchange(other.bytes_, 0)) {}
  HostBuffer& operator=(const HostBuffer& other) {
    if (this != &other) *this = HostBuffer(other);
    return *this;
  }
  HostBuffer& operator=(HostBuffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    bytes_ = std::exchange(other.bytes_, 0);
    return *this;
  }
  ~HostBuffer() = default;

  /// False if there is no room.
  [[nodiscard]] bool reserve(Index bytes) {
    if (bytes <= bytes_) return true;
    auto* larger = new (std::nothrow) std::byte[static_cast<std::size_t>(bytes)];
    if (larger == nullptr) return false;
    memory_.reset(larger);
    bytes_ = bytes;
    return true;
  }

  std::byte* data() const { return memory_.get(); }

 private:
  std::unique_ptr<std::byte[]> memory_;
  Index bytes_ = 0;
};

}  // namespace tenon::detail
