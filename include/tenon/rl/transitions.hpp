#pragma once

#include <new>
#include <stdexcept>
#include <tenon/rl/archive.hpp>
#include <vector>

namespace tenon {
namespace rl {

/// Steps that were taken, as columns. Each is flat, as `feed` takes a batch.
template <Environment Env>
struct Transitions {
  std::vector<typename ObservationSpace<Env>::element_type> observations;
  std::vector<typename ActionSpace<Env>::element_type> actions;
  std::vector<float> rewards;
  /// Where an episode ends, this is its last observation.
  std::vector<typename ObservationSpace<Env>::element_type> next_observations;
  std::vector<std::uint8_t> terminated;
  std::vector<std::uint8_t> truncated;

  std::size_t size() const { return rewards.size(); }
  friend bool operator==(const Transitions&, const Transitions&) = default;
};

}  // namespace rl

namespace detail {

/// Calls `visit(name, shape of an item, that column of each table...)`.
template <rl::Environment Env, class Visit, class... Tables>
void for_each_column(const Visit& visit, Tables&... tables) {
  using Shape = std::span<const std::size_t>;
  visit("observations", Shape(rl::ObservationSpace<Env>::shape), tables.observations...);
  visit("actions", Shape(rl::ActionSpace<Env>::shape), tables.actions...);
  visit("rewards", Shape(), tables.rewards...);
  visit("next_observations", Shape(rl::ObservationSpace<Env>::shape), tables.next_observations...);
  visit("terminated", Shape(), tables.terminated...);
  visit("truncated", Shape(), tables.truncated...);
}

inline std::size_t elements_in(std::span<const std::size_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

template <rl::Environment Env>
void reserve_transitions(rl::Transitions<Env>& table, std::size_t rows) {
  const auto reserve = [&](const char*, std::span<const std::size_t> item, auto& column) {
    try {
      if (rows > column.max_size() / elements_in(item)) throw std::bad_alloc();
      column.reserve(rows * elements_in(item));
    } catch (const std::bad_alloc&) {
      fail("can't allocate room for ", rows, " transitions");
    }
  };
  for_each_column<Env>(reserve, table);
}

template <rl::Environment Env>
void resize_transitions(rl::Transitions<Env>& table, std::size_t rows) {
  for_each_column<Env>(
      [&](const char*, auto item, auto& column) { column.resize(rows * elements_in(item)); },
      table);
}

/// `row` may be the one after the last.
template <rl::Environment Env>
void put_transition(rl::Transitions<Env>& table, std::size_t row,
                    const rl::Observation<Env>& observation, const rl::Action<Env>& action,
                    const EnvironmentStep<Env>& step) {
  if (row == table.size()) resize_transitions(table, row + 1);
  const auto put = [&](auto& column, auto elements) {
    std::ranges::copy(elements, &column[row * elements.size()]);
  };
  put(table.observations, flat_elements(observation));
  put(table.actions, flat_elements(action));
  put(table.next_observations, flat_elements(step.observation));
  table.rewards[row] = static_cast<float>(step.reward);
  table.terminated[row] = step.terminated;
  table.truncated[row] = step.truncated;
}

/// Sets `to` to these rows of `from`, which have `width` elements each.
template <class T>
void gather_rows(const std::vector<T>& from, std::size_t width, std::span<const std::size_t> rows,
                 std::vector<T>& to) {
  to.resize(rows.size() * width);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&from[rows[i] * width], width, &to[i * width]);
}

/// Returns the number of rows, which when restoring is the file's.
template <rl::Environment Env>
std::size_t archive_transitions(Archive& archive, const char* name, rl::Transitions<Env>& table) {
  std::size_t rows = table.size();
  archive.numbers().keep(join(name, ".size"), rows);
  const auto note = [&](const char* column_name, auto item, auto& column) {
    archive.array(join("rl.", name, ".", column_name), column, rows, item);
  };
  for_each_column<Env>(note, table);
  return rows;
}

}  // namespace detail
}  // namespace tenon
