// Finds out what the event files of a folder hold, for a run that resumes.
#pragma once

#include <tenon/io/event_fields.hpp>
#include <tenon/io/event_file.hpp>
#include <tenon/io/protobuf.hpp>

namespace tenon::detail {

inline void collect_event_tags(std::string_view event, std::int64_t from_step,
                               std::set<std::string>& tags) {
  const auto step = ProtoReader(event).find(tensorboard::event::step);
  if ((step ? static_cast<std::int64_t>(step->integer) : 0) < from_step) return;
  const auto summary = ProtoReader(event).find(tensorboard::event::summary);
  if (!summary) return;
  ProtoReader values(summary->bytes);
  while (const auto value = values.find(tensorboard::summary::value)) {
    if (const auto tag = ProtoReader(value->bytes).find(tensorboard::summary_value::tag))
      tags.emplace(tag->bytes);
  }
}

/// The tags that have a value at `step` or later, in `last` and the files that sort before it.
inline std::set<std::string> event_tags_from(std::int64_t step, const std::filesystem::path& last) {
  std::set<std::string> tags;
  for (const std::string& name : event_file_names(last.parent_path())) {
    if (name > last.filename().string()) break;
    EventFileReader file(last.parent_path() / name);
    for (std::string event; file.next(event);) collect_event_tags(event, step, tags);
  }
  return tags;
}

}  // namespace tenon::detail
