// A record that can't be used, and where it came from.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tuple>
#include <utility>

namespace tenon {

namespace detail {
struct Origin;

/// What a dataset lets through as it is, since it is no record's fault.
struct Interruption : std::exception {};
}  // namespace detail

struct RecordFault {
  /// Empty if the record comes from no file.
  std::string file;
  /// From 1, or 0 if the record is the whole file. With no file, it counts the source's records.
  std::int64_t line = 0;
  std::string reason;

  /// The place and the reason.
  std::string text() const {
    if (file.empty()) return detail::join("record ", line, ": ", reason);
    return detail::join("'", file, "'", line > 0 ? detail::join(" line ", line) : "", ": ", reason);
  }

  bool operator==(const RecordFault&) const = default;
};

/// One record is bad, and those after it can still be read. `ignore_errors` passes over these.
class BadRecord : public Error {
 public:
  explicit BadRecord(RecordFault fault) : BadRecord(std::move(fault), 1) {}

  const RecordFault& fault() const { return *fault_; }

 private:
  friend detail::Origin;

  BadRecord(RecordFault fault, std::size_t records)
      : Error("tenon: " + fault.text()),
        uncounted_(records),
        fault_(std::make_shared<const RecordFault>(std::move(fault))) {}

  std::size_t uncounted_;  // the records that are lost with it, until a tally has them
  std::shared_ptr<const RecordFault> fault_;  // Copying an exception must not throw.
};

namespace detail {

struct Origin {
  std::shared_ptr<const std::string> file;
  std::int64_t line = 0;
  std::size_t records = 1;  // more for a batch, which has the place of its first
  std::int64_t item = 0;    // from 1, among those that one record was made into

  /// What `reason` repeats of the place is left out.
  RecordFault fault(std::string_view reason) const {
    const std::string name = file ? *file : "";
    const std::string place = join("cannot read '", name, "': ");
    reason = without_library_name(reason);
    if (reason.starts_with(place)) reason.remove_prefix(place.size());
    return {name, line,
            join(item > 0 ? join("in its item ", item, ": ") : "",
                 records > 1 ? join("in its batch of ", records, ": ") : "", reason)};
  }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... reason) const {
    throw BadRecord(fault(join(reason...)), records);
  }

  /// How many records were lost with it, or 0 if that has been asked before.
  static std::size_t count_once(BadRecord& bad) { return std::exchange(bad.uncounted_, 0); }

  /// Calls `work`, and blames the record for what it throws. A lack of memory is no record's fault.
  decltype(auto) blame(const std::invocable auto& work) const try {
    return work();
  } catch (const Interruption&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    reject(error.what());
  }
};

}  // namespace detail
}  // namespace tenon
