// Shows that a running trial's process is alive, by a lock on one byte of the journal, far past its
// end. The kernel drops that with the process. Where there are no such locks, no trial is held.
#pragma once

#include <tenon/io/descriptor.hpp>

namespace tenon::detail::tune {

/// Empty if another holds the trial, or if it can't be held.
inline Descriptor hold_trial([[maybe_unused]] const std::filesystem::path& journal,
                             [[maybe_unused]] std::int64_t trial_id) {
#ifdef F_OFD_SETLK
  Descriptor file(journal, O_RDWR);
  struct flock byte{};
  byte.l_type = F_WRLCK;
  byte.l_start = static_cast<off_t>((std::int64_t{1} << 48U) + trial_id);
  byte.l_len = 1;
  if (file && ::fcntl(file.number(), F_OFD_SETLK, &byte) == 0) return file;
#endif
  return {};
}

}  // namespace tenon::detail::tune
