// What the server keeps from round to round, and its file.
#pragma once

#include <tenon/io/checkpoint.hpp>
#include <tenon/train/fit_together.hpp>

namespace tenon {
namespace detail {

/// A variable in the layout that models store it in.
struct ServerTensor {
  std::string name;
  StoredVariable variable;  // with no name
  std::vector<std::byte> bytes;

  std::size_t size() const { return bytes.size() / variable.element_bytes(); }

  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes.data()), size()};
  }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), size()};
  }
};

/// In all but their values.
inline bool have_one_layout(const std::vector<ServerTensor>& a,
                            const std::vector<ServerTensor>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.name == y.name && x.variable.shape == y.variable.shape &&
           x.variable.element == y.variable.element && x.variable.entry == y.variable.entry &&
           x.variable.reversed == y.variable.reversed;
  });
}

struct ServerState;

}  // namespace detail

/// The weights, the server optimizer's slots and the number of rounds. It is a value on the host.
class FederatedState {
 public:
  /// How many are finished.
  std::int64_t round() const { return round_; }

  /// Yours. It goes from each round to the next, and into the file.
  Metadata metadata;

 private:
  friend detail::ServerState;

  std::int64_t round_ = 0;
  std::vector<detail::ServerTensor> weights_;
  std::vector<detail::ServerTensor> slots_;
};

namespace detail {

struct ServerState {
  static auto& round(auto& state) { return state.round_; }
  static auto& weights(auto& state) { return state.weights_; }
  static auto& slots(auto& state) { return state.slots_; }

  /// The weights and then the slots.
  template <class State>
  static auto all(State& state) {
    std::vector<decltype(&state.weights_.front())> tensors;
    for (auto* list : {&state.weights_, &state.slots_}) {
      for (auto& tensor : *list) tensors.push_back(&tensor);
    }
    return tensors;
  }

  /// Each one's `entry` is its place in `all`.
  static std::vector<StoredVariable> variables(const FederatedState& state) {
    std::vector<StoredVariable> listed;
    for (const ServerTensor* tensor : all(state)) {
      listed.push_back(tensor->variable);
      listed.back().name = tensor->name;
      listed.back().entry = static_cast<int>(listed.size()) - 1;
    }
    return listed;
  }

  static std::uint64_t digest(const FederatedState& state) {
    std::uint32_t checksum = 0;
    for (const ServerTensor* tensor : all(state)) checksum = crc32c(tensor->bytes, checksum);
    return random_bits(checksum, static_cast<std::uint64_t>(state.round_), 0);
  }

  static void save(const FederatedState& state, const std::filesystem::path& path) {
    const auto tensors = all(state);
    SaveOptions options{.metadata = state.metadata};
    options.metadata[round_key] = exact_text(state.round_);
    const auto read = [&](const StoredVariable& variable) {
      return tensors[static_cast<std::size_t>(variable.entry)]->bytes.data();
    };
    write_checkpoint(path, variables(state), read, options);
  }

  /// The file must have the tensors that `state` has.
  static void load(FederatedState& state, const std::filesystem::path& path) {
    const CheckpointInfo info = checkpoint_info(path);
    const Metadata& metadata = info.metadata;
    const auto rounds = parse_exact<std::int64_t>(value_of_key(metadata, round_key));
    if (!rounds || *rounds < 0) {
      ByteSource(path).reject("it is no federated state; to start from a model's weights, load ",
                              "them into a model and give that to initialize");
    }
    const auto is_stored = [&](const ServerTensor& each) {
      return info.tensors.contains(each.name);
    };
    if (std::ranges::all_of(state.weights_, is_stored) &&
        (!std::ranges::all_of(state.slots_, is_stored) ||
         info.tensors.size() != state.weights_.size() + state.slots_.size())) {
      ByteSource(path).reject("it is of another kind of server optimizer, or of a larger model");
    }
    const auto tensors = all(state);
    const auto write = [&](const StoredVariable& variable, const std::byte* stored) {
      std::vector<std::byte>& bytes = tensors[static_cast<std::size_t>(variable.entry)]->bytes;
      std::copy_n(stored, bytes.size(), bytes.data());
    };
    read_checkpoint(ByteSource(path), variables(state), true, write, {});
    state.round_ = *rounds;
    state.metadata = metadata;
    state.metadata.erase(round_key);
  }

  static void broadcast(const Group& group, FederatedState& state) {
    state.round_ = group.broadcast(state.round_);
    state.metadata = broadcast_metadata(group, state.metadata);
    for (ServerTensor* tensor : all(state)) group.broadcast(std::span(tensor->bytes));
  }

 private:
  static constexpr const char* round_key = "federated.round";
};

}  // namespace detail
}  // namespace tenon
