// A model's variables, in one block of device memory; those that grow have blocks of their own.
// Outside, they have the layout that they were declared with, however they are stored.
#pragma once

#include <tenon/runtime/arena.hpp>
#include <tenon/runtime/host_buffer.hpp>
#include <tenon/runtime/initial_values.hpp>
#include <tenon/runtime/reversed_layout.hpp>
#include <tenon/runtime/settings.hpp>
#include <vector>

namespace tenon::detail {

constexpr bool is_each_ranks_own(const Entry& entry) {
  return entry.carried != Mode::automatic || entry.initializer.distribution == Distribution::rank;
}

/// What has been set from outside. Ranks compare this to know whether they still agree.
struct Edits {
  bool any_tensor = false;
  /// Of the scalars' values, since a schedule sets the same one on every rank at every step.
  std::uint64_t digest = 0;
};

template <Device D>
class State {
 public:
  [[gnu::cold]] State(const Tables& tables, const ModelOptions& options, Span<Port> extents)
      : tables_(&tables),
        dimensions_(tables),
        extents_(tables.entries.size),
        settings_(extents_.size),
        device_(checked(options)) {
    dimensions_.bind(extents, tables.variable_dimensions());
    for (int i = 0; i < extents_.size; ++i) {
      if (is_variable(i)) extents_[i] = dimensions_.extents(tables.entries[i].shape);
      if (grows(i)) extents_[i].extent[0] = 0;
    }
    allocate();
    for (int i = 0; i < extents_.size; ++i) {
      if (is_variable(i)) initialize(i, options);
    }
  }

  State(const State& other)
      : tables_(other.tables_),
        dimensions_(other.dimensions_),
        extents_(other.extents_),
        settings_(other.settings_),
        device_(other.device_) {
    allocate();
    HostBuffer stored;
    for (int i = 0; i < extents_.size; ++i) {
      if (!is_variable(i)) continue;
      if (!stored.reserve(bytes(i))) fail_to_allocate(bytes(i));
      other.download(i, stored.data());
      upload(i, stored.data());
    }
  }

  State(State&&) noexcept = default;
  State& operator=(const State&) = delete;
  State& operator=(State&&) noexcept = default;
  ~State() = default;

  D& device() { return device_; }
  const D& device() const { return device_; }
  Edits& edits() { return edits_; }
  Settings& settings() { return settings_; }
  const Tables& tables() const { return *tables_; }
  const Dimensions& dimensions() const { return dimensions_; }
  bool is_moved_from() const { return memory_.get() == nullptr; }
  // These two are by entry.
  Span<std::byte*> addresses() const { return addresses_.span(); }
  Span<Extents> all_extents() const { return extents_.span(); }

  const Extents& extents(int entry) const { return extents_[entry]; }
  Index bytes(int entry) const { return element_bytes(entry) * element_count(entry); }
  Index total_bytes() const {
    Index total = 0;
    for (int i = 0; i < extents_.size; ++i)
      total += is_variable(i) ? round_up(bytes(i), alignment) : 0;
    return total;
  }

  bool grows(int entry) const { return tables_->grows(tables_->entries[entry]); }

  /// Gives a variable that grows at least so many rows. The new ones have their initial value.
  [[gnu::cold]] void reserve_rows(int entry, Index rows) {
    const Index before = extents_[entry].extent[0];
    if (rows <= before) return;
    const HostBuffer old = scratch(bytes(entry));
    download(entry, old.data());
    grown_[static_cast<std::size_t>(entry)] = allocate(saturated_product(rows, row_bytes(entry)));
    addresses_[entry] = grown_[static_cast<std::size_t>(entry)].get();
    extents_[entry].extent[0] = rows;
    moved_ = true;
    upload(entry, old.data(), before);
  }

  /// Leaves the variables that grow as in a new model.
  void drop_grown_rows() {
    for (int entry = 0; entry < extents_.size; ++entry) {
      if (grows(entry)) extents_[entry].extent[0] = 0, moved_ = true;
    }
  }

  /// Whether a variable has moved since the last call.
  bool take_moved() { return std::exchange(moved_, false); }

  /// Sets the rows of carried state from `first` up to `end` to their initial value, without
  /// allocating. A scalar is one row.
  void reset_rows(int entry, Index first, Index end) {
    settings_.give_up(entry);
    with_element(tables_->entries[entry].type, [&]<class T>(T) {
      T initial[256];
      std::fill_n(initial, std::size(initial),
                  static_cast<T>(tables_->entries[entry].initializer.a));
      const Index last = end * row_bytes(entry);
      for (Index at = first * row_bytes(entry); at < last; at += Index{sizeof initial}) {
        device_.upload(addresses_[entry] + at, initial,
                       std::min(sizeof initial, static_cast<std::size_t>(last - at)));
      }
      device_.wait();
    });
  }

  HostBuffer scratch(Index size) const {
    HostBuffer buffer;
    if (!buffer.reserve(size)) fail_to_allocate(size);
    return buffer;
  }

  /// These two copy a variable as it is stored.
  void download(int entry, void* stored) const {
    if (const std::byte* kept = settings_.find(entry)) {
      std::copy_n(kept, bytes(entry), static_cast<std::byte*>(stored));
      return;
    }
    device_.download(stored, addresses_[entry], static_cast<std::size_t>(bytes(entry)));
    device_.wait();
  }

  /// With `rows`, the data are only that many rows of carried state, and the others are reset.
  void upload(int entry, const void* stored, Index rows = -1) {
    note_edit(entry, stored);
    if constexpr (QueuedDevice<D>) {
      if (extents_[entry].rank == 0) {
        device_.upload_number(addresses_[entry], stored, static_cast<std::size_t>(bytes(entry)));
        settings_.keep(entry, stored, bytes(entry));
        return;
      }
    }
    device_.upload(addresses_[entry], stored,
                   static_cast<std::size_t>(rows < 0 ? bytes(entry) : rows * row_bytes(entry)));
    device_.wait();
    if (rows >= 0) reset_rows(entry, rows, extents_[entry].extent[0]);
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
    if (grows(entry)) {
      write_rows(port);
      return;
    }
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
  bool is_variable(int entry) const { return tables_->entries[entry].role >= Role::parameter; }
  Index element_bytes(int entry) const { return element_size(tables_->entries[entry].type); }
  Index row_bytes(int entry) const {
    return element_bytes(entry) * element_count(entry, ~axis_bit(0));
  }
  Index element_count(int entry, Axes axes = ~Axes{0}) const {
    return product_of_extents(extents_[entry], axes);
  }

  void note_edit(int entry, const void* stored) {
    if (is_each_ranks_own(tables_->entries[entry])) return;
    if (extents_[entry].rank > 0) {
      edits_.any_tensor = true;
    } else {
      edits_.digest =
          mixed(edits_.digest + tables_->entries[entry].hash,
                {static_cast<const char*>(stored), static_cast<std::size_t>(bytes(entry))});
    }
  }

  void write_rows(const Port& port) {
    const int entry = port.shape.entry;
    const Index rows = dimensions_.check_rows(port.shape);
    const HostBuffer staged =
        scratch(port.data == nullptr ? saturated_product(rows, row_bytes(entry)) : 0);
    if (port.data == nullptr) dimensions_.gather(port, staged.data());
    reserve_rows(entry, rows);
    upload(entry, port.data == nullptr ? staged.data() : port.data, rows);
  }

  ReversedLayout layout(int entry) const { return {extents(entry), element_bytes(entry)}; }
  ElementRun whole(int entry) const { return {0, element_count(entry)}; }

  static ModelOptions checked(const ModelOptions& options) {
    if (options.threads < 1 || options.threads > 4096) {
      fail("threads is ", options.threads, " but must be from 1 to 4096");
    }
    return options;
  }

  [[noreturn]] void fail_to_allocate(Index size) const {
    fail("can't allocate ", size, " bytes for the model's variables", dimensions_.explain());
  }

  typename D::Memory allocate(Index size) {
    typename D::Memory memory = device_.allocate(static_cast<std::size_t>(size));
    if (memory.get() == nullptr) fail_to_allocate(size);
    return memory;
  }

  [[gnu::cold]] void allocate() {
    Vec<Index> offsets(extents_.size);
    Index total = 0;
    for (int i = 0; i < extents_.size; ++i) {
      offsets[i] = total;
      if (is_variable(i) && !grows(i)) total = add_bytes(total, round_up(bytes(i), alignment));
    }
    memory_ = allocate(total);
    addresses_ = Vec<std::byte*>(extents_.size);
    for (int i = 0; i < extents_.size; ++i) {
      addresses_[i] = memory_.get() + offsets[i];
      if (!grows(i)) continue;
      grown_.resize(static_cast<std::size_t>(i));
      addresses_[i] = grown_.emplace_back(allocate(bytes(i))).get();
    }
  }

  [[gnu::cold]] void initialize(int entry, const ModelOptions& options) {
    const InitialValues values(*tables_, dimensions_, entry, options);
    const HostBuffer elements = scratch(bytes(entry));
    with_element(tables_->entries[entry].type, [&]<class T>(T) {
      values.write(reinterpret_cast<T*>(elements.data()), element_count(entry));
    });
    // Most elements are those of optimizers' slots, which are the same in any layout.
    const bool is_filled = tables_->entries[entry].initializer.distribution == Distribution::fill;
    is_filled ? upload(entry, elements.data()) : write(entry, elements.data());
  }

  const Tables* tables_;

  Dimensions dimensions_;
  typename D::Memory memory_;
  // By entry.
  Vec<Extents> extents_;
  Vec<std::byte*> addresses_;
  std::vector<typename D::Memory> grown_;
  bool moved_ = false;
  Edits edits_;
  Settings settings_;
  D device_;  // Last, so that it finishes its work before any memory is freed.
};

}  // namespace tenon::detail
