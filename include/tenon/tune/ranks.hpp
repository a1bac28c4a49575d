// What a search on several ranks needs beyond its storage, which they share as any processes do.
#pragma once

#include <tenon/runtime/exchange.hpp>
#include <tenon/tune/search.hpp>

namespace tenon::detail::tune {

inline void require_one_study(const Group& group, Search& search) {
  const std::string identity = Store::Reader(search.store)->identity();
  const std::vector<std::string> all = group.gather(identity);
  if (std::ranges::count(all, all[0]) == group.size()) return;
  GroupAccess::roster(group)->fail_everywhere(
      "the ranks have different studies; give all the same name, and a .storage that all can "
      "reach");
}

/// While it lives, a model that would join the group stays on its own. Otherwise different trials
/// would sum their gradients.
class Apart {
 public:
  explicit Apart(Roster& roster) : roster_(&roster) {
    roster.apart_for = "each runs trials of its own";
  }
  Apart(const Apart&) = delete;
  Apart& operator=(const Apart&) = delete;
  ~Apart() { roster_->apart_for = nullptr; }

 private:
  Roster* roster_;
};

/// What rank 0 decides, for ranks that all ask the same.
template <std::invocable Decide>
auto decided_by_first(const Group& group, std::string_view question, const Decide& decide) {
  Roster* roster = GroupAccess::roster(group);
  if (roster == nullptr) return decide();
  roster->roll_call(question);
  return group.broadcast(group.rank() == 0 ? decide() : decltype(decide()){});
}

}  // namespace tenon::detail::tune
