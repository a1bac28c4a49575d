// A host array as the leaf of an expression.
#pragma once

#include <memory>
#include <new>
#include <tenon/runtime/host_buffer.hpp>
#include <tenon/runtime/port.hpp>
#include <utility>

namespace tenon {
namespace detail {

/// The elements that a view and its expressions share.
template <Element T>
struct HostSource {
  PortShape shape;
  Index size;
  const T* data;  // null if it was lost for lack of memory
  HostBuffer copy;

  T* make_room() {
    const bool enough = copy.reserve(std::max(size, Index{1}) * Index{sizeof(T)});
    return enough ? reinterpret_cast<T*>(copy.data()) : nullptr;
  }
};

/// `Rank` is `any_rank` if the array's type doesn't show it.
template <Element T, int Rank>
struct HostLeaf {
  using held_type = HostLeaf;
  using value_type = T;

  std::shared_ptr<HostSource<T>> source;
};

}  // namespace detail

/// Refers to a host array, like a span. An expression that outlives the view gets a copy of the
/// elements as the view ends, so a function may return an expression of its local arrays.
template <Element T, int Rank>
class HostView : public detail::HostLeaf<T, Rank> {
 public:
  explicit HostView(const detail::Port& port, detail::Index size, bool must_copy) {
    if (port.shape.rank > detail::max_rank) detail::fail("view takes at most 6 axes");
    this->source = std::make_shared<detail::HostSource<T>>(
        detail::HostSource<T>{port.shape, size, static_cast<const T*>(port.data), {}});
    if (port.shape.rank == detail::flat) this->source->shape.rank = 1;
    if (port.data != nullptr && !must_copy) return;
    T* copy = this->source->make_room();
    if (copy == nullptr) detail::fail("can't allocate a copy of ", size, " elements for a view");
    port.transfer(port.object, copy);
    this->source->data = copy;
  }
  HostView(const HostView&) = delete;
  HostView& operator=(const HostView&) = delete;

  ~HostView() {
    detail::HostSource<T>& shared = *this->source;
    if (this->source.use_count() == 1 || shared.copy.data() != nullptr) return;
    T* copy = shared.make_room();
    if (copy != nullptr) std::copy_n(shared.data, shared.size, copy);
    shared.data = copy;
  }
};

/// An xtensor container, view or expression, or a flat range, as an operand for `evaluate`.
template <detail::HostArray Data>
  requires Element<detail::HostElement<Data>>
auto view(Data&& data) {
  using T = detail::HostElement<Data>;
  constexpr int shown = detail::shown_shape<std::remove_cvref_t<Data>>.rank;
  constexpr bool dies = !std::is_reference_v<Data> && !std::ranges::enable_borrowed_range<Data>;
  constexpr int rank = shown == detail::flat ? 1 : shown;
  return HostView<T, rank>(detail::source_port<T>(0, data),
                           static_cast<detail::Index>(std::size(data)), dies);
}

}  // namespace tenon
