// Containers for constant evaluation. Compilers limit the steps of an evaluation, and std::vector
// spends several times as many as these do. Hot loops index `data` directly for the same reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace tenon::detail {

/// GCC tries to fold every call whose arguments are constants, which would run a pass once more for
/// each function that it is called through. Such an attempt gives up here.
constexpr void stop_speculation() { static_cast<void>(std::is_constant_evaluated()); }

template <class T>
struct Span {
  const T* data = nullptr;
  int size = 0;

  constexpr const T& operator[](int i) const { return data[i]; }
  constexpr const T* begin() const { return data; }
  constexpr const T* end() const { return data + size; }
};

template <class T>
struct Vec {
  T* data = nullptr;
  int size = 0;
  int capacity = 0;

  constexpr Vec() = default;
  /// `count` zeros.
  constexpr explicit Vec(int count)
      : data(new T[static_cast<std::size_t>(count) + 1]()), size(count), capacity(count) {}

  constexpr Vec(const Vec& other) {
    reserve(other.capacity);
    append(other.span());
  }
  constexpr Vec(Vec&& other) noexcept
      : data(std::exchange(other.data, nullptr)),
        size(std::exchange(other.size, 0)),
        capacity(std::exchange(other.capacity, 0)) {}
  constexpr Vec& operator=(Vec other) noexcept {
    std::swap(data, other.data);
    size = other.size;
    capacity = other.capacity;
    return *this;
  }
  constexpr ~Vec() { delete[] data; }

  constexpr void reserve(int count) {
    if (count <= capacity) return;
    T* larger = new T[static_cast<std::size_t>(count)];
    for (int i = 0; i < size; ++i) larger[i] = static_cast<T&&>(data[i]);
    delete[] data;
    data = larger;
    capacity = count;
  }
  /// Returns the item's index.
  constexpr int push(T item) {
    if (size == capacity) reserve(4 * capacity + 16);
    data[size] = static_cast<T&&>(item);
    return size++;
  }
  constexpr void append(Span<T> items) {
    reserve(size + items.size);
    for (int i = 0; i < items.size; ++i) data[size++] = items.data[i];
  }

  constexpr T& operator[](int i) { return data[i]; }
  constexpr const T& operator[](int i) const { return data[i]; }
  constexpr T* begin() { return data; }
  constexpr T* end() { return data + size; }
  constexpr const T* begin() const { return data; }
  constexpr const T* end() const { return data + size; }
  constexpr Span<T> span() const { return {data, size}; }
};

/// Finds the items of a list by hash. Items are added in the list's order.
class HashIndex {
 public:
  /// The newest item that may have this hash, or -1.
  constexpr int first(std::uint64_t hash) const { return newest_[hash % buckets] - 1; }
  /// The next older candidate, or -1.
  constexpr int next(int item) const { return older_.data[item] - 1; }
  constexpr void add(std::uint64_t hash) {
    newest_[hash % buckets] = older_.push(newest_[hash % buckets]) + 1;
  }

 private:
  static constexpr std::uint64_t buckets = 1021;
  int newest_[buckets]{};
  Vec<int> older_;
};

}  // namespace tenon::detail
