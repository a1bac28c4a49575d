// The time and the memory that some work takes.
#pragma once

#include <chrono>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>

namespace costs {

inline double seconds_of(const std::function<void()>& work) {
  const auto started = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

inline double status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) {
  }
  double kilobytes = 0;
  if (!(status >> kilobytes)) throw std::runtime_error("/proc/self/status has no " + key);
  return kilobytes * 1024;
}

/// How far the resident size rises above what it was, in bytes.
inline double rise_of_peak(const std::function<void()>& work) {
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  const double before = status_bytes("VmRSS:");
  work();
  return status_bytes("VmHWM:") - before;
}

}  // namespace costs
