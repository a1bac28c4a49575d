// A model's variables, in one block of device memory. Outside, they have the layout that they were
// declared with, however they are stored.
#pragma once

#include <cstring>
#include <tenon/runtime/arena.hpp>
#include <tenon/runtime/host_buffer.hpp>
#include <tenon/runtime/initial_values.hpp>

namespace tenon::detail {

// Not inlined, or GCC warns about the wider loop where it can see a single float.
[[gnu::noinline]] inline void reverse_layout(void* to, const void* from, const Extents& shape,
                                             Index size) {
  const auto run = [&]<class Bits>(Bits) {
    Index stride[max_rank + 1]{1};  // in `to`
    for (int axis = 0; axis < shape.rank; ++axis)
      stride[axis + 1] = stride[axis] * shape.extent[axis];
    Index index[max_rank]{};
    for (Index i = 0, at = 0; i < stride[shape.rank]; ++i) {
      std::memcpy(static_cast<Bits*>(to) + at, static_cast<const Bits*>(from) + i, sizeof(Bits));
      for (int axis = shape.rank - 1; axis >= 0; --axis) {
        at += stride[axis];
        if (++index[axis] < shape.extent[axis]) break;
        at -= std::exchange(index[axis], 0) * stride[axis];
      }
    }
  };
  size == 4 ? run(std::uint32_t{})
            : run(std::uint64_t{});  // Only floating-point weights are reversed.
}

template <Device D>
class State {
 public:
  State(const Tables& tables, const ModelOptions& options, Span<Port> extents)
      : tables_(&tables),
        device_(checked(options)),
        dimensions_(tables),
        offsets_(tables.entries.size) {
    dimensions_.bind(extents, tables.variable_dimensions());
    for (int i = 0; i < offsets_.size; ++i) {
      if (tables.entries[i].role < Role::parameter) continue;
      offsets_[i] = bytes_;
      bytes_ = add_bytes(bytes_, round_up(bytes(i), alignment));
    }
    allocate();
    for (int i = 0; i < offsets_.size; ++i) {
      if (tables.entries[i].role >= Role::parameter) initialize(i, options);
    }
  }

  State(const State& other)
      : tables_(other.tables_),
        device_(other.device_),
        dimensions_(other.dimensions_),
        offsets_(other.offsets_),
        bytes_(other.bytes_) {
    allocate();
    const HostBuffer all = scratch(bytes_);
    other.device_.download(all.data(), other.memory_.get(), static_cast<std::size_t>(bytes_));
    other.device_.wait();
    device_.upload(memory_.get(), all.data(), static_cast<std::size_t>(bytes_));
    device_.wait();
  }
  State(State&&) noexcept = default;
  State& operator=(const State&) = delete;
  State& operator=(State&&) noexcept = default;
  ~State() = default;

  D& device() { return device_; }
  const Tables& tables() const { return *tables_; }
  const Dimensions& dimensions() const { return dimensions_; }
  std::byte* memory() const { return memory_.get(); }
  Index total_bytes() const { return bytes_; }
  Span<Index> offsets() const { return offsets_.span(); }

  Extents extents(int entry) const { return dimensions_.extents(tables_->entries[entry].shape); }
  Index bytes(int entry) const {
    return dimensions_.elements(tables_->entries[entry].shape) *
           element_size(tables_->entries[entry].type);
  }

  HostBuffer scratch(Index size) const {
    HostBuffer buffer;
    if (!buffer.reserve(size)) fail_to_allocate(size);
    return buffer;
  }

  void read(int entry, void* elements) const {
    const bool transposed = tables_->entries[entry].transposed;
    const HostBuffer stored = scratch(transposed ? bytes(entry) : 0);
    device_.download(transposed ? stored.data() : elements, memory_.get() + offsets_[entry],
                     static_cast<std::size_t>(bytes(entry)));
    device_.wait();
    if (!transposed) return;
    reverse_layout(elements, stored.data(), reversed(extents(entry)),
                   element_size(tables_->entries[entry].type));
  }

  void write(int entry, const void* elements) {
    const bool transposed = tables_->entries[entry].transposed;
    const HostBuffer stored = scratch(transposed ? bytes(entry) : 0);
    if (transposed) {
      reverse_layout(stored.data(), elements, extents(entry),
                     element_size(tables_->entries[entry].type));
    }
    device_.upload(memory_.get() + offsets_[entry], transposed ? stored.data() : elements,
                   static_cast<std::size_t>(bytes(entry)));
    device_.wait();
  }

  void write(const Port& port) {
    const int entry = port.shape.entry;
    if (tables_->entries[entry].role == Role::constant)
      fail("'", tables_->name(entry), "' is a constant");
    dimensions_.check(port.shape);
    const HostBuffer staged = scratch(port.data == nullptr ? bytes(entry) : 0);
    if (port.data == nullptr) dimensions_.gather(port, staged.data());
    write(entry, port.data == nullptr ? staged.data() : port.data);
  }

  /// The entry of a variable whose elements are of `type`.
  int find(std::string_view name, ElementType type) const {
    const int entry = tables_->find(Space::variables, std::string(name).c_str());
    if (entry < 0) fail("the model has no variable '", name, "'");
    const ElementType held = tables_->entries[entry].type;
    if (held != type)
      fail("variable '", name, "' holds ", element_name(held), ", not ", element_name(type));
    return entry;
  }

 private:
  static ModelOptions checked(const ModelOptions& options) {
    if (options.threads < 1 || options.threads > 4096) {
      fail("threads is ", options.threads, " but must be from 1 to 4096");
    }
    return options;
  }

  [[noreturn]] void fail_to_allocate(Index size) const {
    fail("can't allocate ", size, " bytes for the model's variables", dimensions_.explain());
  }

  void allocate() {
    memory_ = device_.allocate(static_cast<std::size_t>(bytes_));
    if (memory_.get() == nullptr) fail_to_allocate(bytes_);
  }

  void initialize(int entry, const ModelOptions& options) {
    const InitialValues values(*tables_, dimensions_, entry, options);
    const HostBuffer elements = scratch(bytes(entry));
    with_element(tables_->entries[entry].type, [&]<class T>(T) {
      const Index count = bytes(entry) / Index{sizeof(T)};
      for (Index i = 0; i < count; ++i) reinterpret_cast<T*>(elements.data())[i] = values.at<T>(i);
    });
    write(entry, elements.data());
  }

  const Tables* tables_;
  D device_;
  Dimensions dimensions_;
  Vec<Index> offsets_;  // by entry
  Index bytes_ = 0;
  typename D::Memory memory_;
};

}  // namespace tenon::detail
