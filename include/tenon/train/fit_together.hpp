// What the ranks of a `fit` agree on.
#pragma once

#include <tenon/train/same_batches.hpp>
#include <tenon/train/training.hpp>

namespace tenon::detail {

/// If any rank's hook has stopped the training, it stops on all, for the same reason.
inline void agree_on_stopping(LoopRecord& loop) {
  Roster* roster = GroupAccess::roster(loop.group);
  if (roster == nullptr) return;
  const std::int64_t items = Roster::vote_for(loop.items_of_step);
  const Roster::Votes votes =
      roster->roll_call("the decision whether fit goes on",
                        {loop.stop_reason ? 1 : 0, loop.abandoned ? 1 : 0, items});
  if (!roster->is_unanimous(items, votes[2])) refuse_different_batches(*roster);
  if (votes[0] == 0) return;
  const bool speaks = votes[1] > 0 ? loop.abandoned : loop.stop_reason.has_value();
  const std::vector<std::string> reasons =
      roster->gather(speaks ? join(":", loop.stop_reason.value_or("")) : "");
  loop.stop_reason = std::ranges::find_if(reasons, [](const std::string& each) {
                       return !each.empty();
                     })->substr(1);
  loop.abandoned = votes[1] > 0;
}

/// Returns that of rank 0.
inline Metadata broadcast_metadata(const Group& group, const Metadata& own) {
  Metadata shared;
  auto next = own.begin();
  for (std::size_t left = group.broadcast(own.size()); left > 0; --left) {
    const auto entry = group.rank() == 0 ? *next++ : Metadata::value_type();
    const std::string key = group.broadcast(entry.first);
    shared[key] = group.broadcast(entry.second);
  }
  return shared;
}

/// Only rank 0 reads the checkpoint, so the others need no share of its file system.
inline void resume_with_first_rank(TrainingStatus& status, const LoopRecord& loop) {
  Metadata snapshot = broadcast_metadata(loop.group, loop.resumed_from.value_or(Metadata()));
  if (loop.group.rank() != 0 && !snapshot.empty()) status.resume(std::move(snapshot));
}

}  // namespace tenon::detail
