// Collectives on a device's memory: the group's own, the device's own, or by way of the host.
#pragma once

#include <deque>
#include <tenon/runtime/device.hpp>
#include <tenon/runtime/host_buffer.hpp>

namespace tenon::detail {

/// A device with collectives of its own, which are in order with its kernels. All ranks ask for
/// them at once.
template <class D>
concept HasCollectives = requires(D& device, const Group& group) {
  { device.collectives(group) } -> Collectives;
};

class HostSums {
 public:
  explicit HostSums(Roster& roster) : roster_(&roster) {}

  void start_sum(std::byte* data, std::size_t count, ElementType type) {
    roster_->start_sum(data, count, type);
  }
  void poll() { roster_->poll(); }
  void wait() { roster_->wait(); }

 private:
  Roster* roster_;
};

template <Device D>
class StagedSums {
 public:
  StagedSums(Roster& roster, D& device) : roster_(&roster), device_(&device) {}

  void start_sum(std::byte* data, std::size_t count, ElementType type) {
    Copy& copy = copies_.emplace_back();
    copy.home = data;
    copy.bytes = count * static_cast<std::size_t>(element_size(type));
    if (!copy.here.reserve(static_cast<Index>(copy.bytes)))
      fail("can't allocate ", copy.bytes, " bytes to sum gradients on the host");
    device_->download(copy.here.data(), data, copy.bytes);
    device_->wait();
    roster_->start_sum(copy.here.data(), count, type);
  }
  void poll() { roster_->poll(); }
  void wait() {
    roster_->wait();
    for (const Copy& copy : copies_) device_->upload(copy.home, copy.here.data(), copy.bytes);
    device_->wait();
    copies_.clear();
  }

 private:
  struct Copy {
    std::byte* home = nullptr;
    std::size_t bytes = 0;
    HostBuffer here;
  };

  Roster* roster_;
  D* device_;
  std::deque<Copy> copies_;
};

template <Device D>
Collectives auto sums_for(D& device, const Group& group) {
  if constexpr (HasCollectives<D>) {
    return device.collectives(group);
  } else if constexpr (D::shares_host_memory) {
    return HostSums(*GroupAccess::roster(group));
  } else {
    return StagedSums<D>(*GroupAccess::roster(group), device);
  }
}

}  // namespace tenon::detail
