// A model's variables, in one block of device memory. Outside, they have the layout that they were
// declared with, however they are stored.
#pragma once

#include <tenon/runtime/arena.hpp>
#include <tenon/runtime/host_buffer.hpp>
#include <tenon/runtime/initial_values.hpp>
#include <tenon/runtime/reversed_layout.hpp>

namespace tenon::detail {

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

  /// These two copy a variable as it is stored.
  void download(int entry, void* stored) const {
    device_.download(stored, memory_.get() + offsets_[entry],
                     static_cast<std::size_t>(bytes(entry)));
    device_.wait();
  }
  void upload(int entry, const void* stored) {
    device_.upload(memory_.get() + offsets_[entry], stored, static_cast<std::size_t>(bytes(entry)));
    device_.wait();
  }

  void read(int entry, void* elements) const {
    const bool transposed = tables_->entries[entry].transposed;
    const HostBuffer stored = scratch(transposed ? bytes(entry) : 0);
    download(entry, transposed ? stored.data() : elements);
    if (transposed) layout(entry).fetch(elements, stored.data(), whole(entry));
  }

  void write(int entry, const void* elements) {
    const bool transposed = tables_->entries[entry].transposed;
    const HostBuffer stored = scratch(transposed ? bytes(entry) : 0);
    if (transposed) layout(entry).store(stored.data(), elements, whole(entry));
    upload(entry, transposed ? stored.data() : elements);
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
  ReversedLayout layout(int entry) const {
    return {extents(entry), element_size(tables_->entries[entry].type)};
  }
  ElementRun whole(int entry) const {
    return {0, dimensions_.elements(tables_->entries[entry].shape)};
  }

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
