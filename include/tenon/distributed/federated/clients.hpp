// Sets of clients. A set knows their numbers, and how to load the data of one.
#pragma once

#include <cmath>
#include <functional>
#include <numbers>
#include <queue>
#include <tenon/data/bad_record.hpp>
#include <tenon/data/uniform.hpp>
#include <tenon/train/batch_run.hpp>

namespace tenon {

using ClientId = std::int64_t;

/// A client's data throws this, at any point, to leave the client out of the round.
class ClientDroppedOut : public detail::Interruption {
 public:
  const char* what() const noexcept override { return "tenon: a client dropped out"; }
};

struct SampleOptions {
  std::uint64_t seed = 0;
  std::int64_t round = 0;
};

namespace detail {

/// In [0, 1), and a function of its arguments alone.
inline double client_draw(std::uint64_t seed, const char* purpose, ClientId client,
                          std::int64_t round) {
  const std::uint64_t bits =
      random_bits(seed ^ hash_text(purpose), static_cast<std::uint64_t>(client),
                  static_cast<std::uint64_t>(round));
  return uniform_fraction(bits);
}

/// Ascending numbers. Only a sample or a list takes memory for each.
class ClientIds {
 public:
  explicit ClientIds(std::int64_t count) : places_(count) {
    if (count < 0) fail("there can't be ", count, " clients");
  }

  /// The first client from `place` on, which then lies past it.
  std::optional<ClientId> next(std::int64_t& place) const {
    while (place < places_) {
      const ClientId id = listed_ ? (*listed_)[static_cast<std::size_t>(place)] : place;
      ++place;
      if (!admits_ || admits_(id)) return id;
    }
    return std::nullopt;
  }

  void for_each(const std::invocable<ClientId> auto& visit) const {
    std::int64_t place = 0;
    while (const std::optional<ClientId> id = next(place)) visit(*id);
  }

  ClientIds where(std::function<bool(ClientId)> test) const {
    ClientIds fewer = *this;
    fewer.admits_ = [earlier = admits_, test = std::move(test)](ClientId id) {
      return (!earlier || earlier(id)) && test(id);
    };
    return fewer;
  }

  ClientIds only(std::vector<ClientId> ids) const {
    std::ranges::sort(ids);
    if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end())
      fail("client ", *twice, " is listed twice");
    for (const ClientId id : ids) {
      if (!contains(id)) fail("client ", id, " is not in the set");
    }
    return listing(std::move(ids));
  }

  /// Those with the least draws.
  ClientIds sample(std::int64_t count, const SampleOptions& options) const {
    if (count < 0) fail("a sample can't have ", count, " clients");
    std::priority_queue<std::pair<double, ClientId>> least;
    for_each([&](ClientId id) {
      least.emplace(client_draw(options.seed, "sample", id, options.round), id);
      if (std::cmp_greater(least.size(), count)) least.pop();
    });
    std::vector<ClientId> ids;
    for (; !least.empty(); least.pop()) ids.push_back(least.top().second);
    std::ranges::sort(ids);
    return listing(std::move(ids));
  }

 private:
  static ClientIds listing(std::vector<ClientId> sorted) {
    ClientIds listed(std::ssize(sorted));
    listed.listed_ = std::make_shared<const std::vector<ClientId>>(std::move(sorted));
    return listed;
  }

  bool contains(ClientId id) const {
    return (listed_ ? std::ranges::binary_search(*listed_, id) : id >= 0 && id < places_) &&
           (!admits_ || admits_(id));
  }

  std::int64_t places_;
  std::shared_ptr<const std::vector<ClientId>> listed_;
  std::function<bool(ClientId)> admits_;
};

template <class Load>
concept ClientLoader =
    std::invocable<const Load&, ClientId> || std::invocable<const Load&, ClientId, std::int64_t>;

struct ClientsAccess;

}  // namespace detail

/// Each member gives a new set, and loads nothing.
template <detail::ClientLoader Load>
class Clients {
 public:
  /// The clients 0 to `count` - 1. `load(client)` or `load(client, round)` gives what `fit` takes
  /// as batches. Several workers call it at once, and each drops what it gives after use.
  Clients(std::int64_t count, Load load)
      : ids_(count), load_(std::make_shared<const Load>(std::move(load))) {}

  std::int64_t size() const {
    std::int64_t count = 0;
    ids_.for_each([&](ClientId) { ++count; });
    return count;
  }

  std::vector<ClientId> ids() const {
    std::vector<ClientId> all;
    ids_.for_each([&](ClientId id) { all.push_back(id); });
    return all;
  }

  /// Those that pass the test, which must give the same answer each time.
  [[nodiscard]] Clients where(std::function<bool(ClientId)> test) const {
    return {ids_.where(std::move(test)), load_};
  }
  [[nodiscard]] Clients only(std::vector<ClientId> ids) const {
    return {ids_.only(std::move(ids)), load_};
  }
  /// So many different ones, each as likely as another, or all if there are fewer.
  [[nodiscard]] Clients sample(std::int64_t count, const SampleOptions& options) const {
    return {ids_.sample(count, options), load_};
  }

 private:
  friend detail::ClientsAccess;

  Clients(detail::ClientIds ids, std::shared_ptr<const Load> load)
      : ids_(std::move(ids)), load_(std::move(load)) {}

  detail::ClientIds ids_;
  std::shared_ptr<const Load> load_;
};

/// Devices that are free at night: a client's chance to be available rises and falls with a period.
///
///     clients.where(DailyAvailability{}.at(state.round()))
struct DailyAvailability {
  double rounds_a_day = 24;
  double least = 0.1;
  double most = 0.9;
  /// The share of a day over which the clients' peaks are spread, as by time zones.
  double spread = 0.25;
  std::uint64_t seed = 0;

  std::function<bool(ClientId)> at(std::int64_t round) const {
    if (const bool valid = rounds_a_day > 0 && least >= 0 && least <= most && most <= 1 &&
                           spread >= 0 && spread <= 1;
        !valid) {
      detail::fail("DailyAvailability needs rounds_a_day above 0, 0 <= least <= most <= 1, and a ",
                   "spread from 0 to 1");
    }
    return [day = *this, round](ClientId id) {
      const double time = static_cast<double>(round) / day.rounds_a_day +
                          day.spread * detail::client_draw(day.seed, "time zone", id, 0);
      const double chance =
          std::lerp(day.least, day.most, (1 + std::cos(2 * std::numbers::pi * time)) / 2);
      return detail::client_draw(day.seed, "availability", id, round) < chance;
    };
  }
};

namespace detail {

struct ClientsAccess {
  template <class Load>
  static const ClientIds& ids(const Clients<Load>& clients) {
    return clients.ids_;
  }

  template <class Load>
  static decltype(auto) load(const Clients<Load>& clients, ClientId id,
                             [[maybe_unused]] std::int64_t round) {
    if constexpr (std::invocable<const Load&, ClientId, std::int64_t>) {
      return (*clients.load_)(id, round);
    } else {
      return (*clients.load_)(id);
    }
  }
};

template <class Load>
using ClientData = std::remove_reference_t<decltype(ClientsAccess::load(
    std::declval<const Clients<Load>&>(), 0, 0))>;

}  // namespace detail
}  // namespace tenon
