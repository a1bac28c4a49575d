// Where the time of runs goes.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <ostream>
#include <tenon/inspect/nodes.hpp>
#include <tenon/inspect/table.hpp>
#include <utility>
#include <vector>

namespace tenon {

struct KernelTime {
  /// Of the nodes that are fused in the kernel: the product, convolution or pooling, or else the
  /// last.
  NodeInfo node;
  std::uint64_t calls;
  double seconds;
};

struct LineTime {
  std::string file;
  unsigned line;
  double seconds;  ///< of all its kernels, in all passes
};

namespace detail {

class ProfileWatch;

template <class Timed>
std::vector<Timed> slowest_first(std::vector<Timed> all) {
  std::sort(all.begin(), all.end(),
            [](const Timed& a, const Timed& b) { return a.seconds > b.seconds; });
  return all;
}

}  // namespace detail

/// Adds up the times of the runs that are passed `profiled(profile)`. Both lists have the slowest
/// first.
class Profile {
 public:
  std::vector<KernelTime> kernels() const { return detail::slowest_first(kernels_); }

  std::vector<LineTime> lines() const {
    std::vector<LineTime> all;
    for (const KernelTime& kernel : kernels_) {
      const auto is_its = [&](const LineTime& each) {
        return each.line == kernel.node.line && each.file == kernel.node.file;
      };
      auto found = std::find_if(all.begin(), all.end(), is_its);
      if (found == all.end()) found = all.insert(found, {kernel.node.file, kernel.node.line, 0});
      found->seconds += kernel.seconds;
    }
    return detail::slowest_first(all);
  }

  /// A table of the lines, each followed by its kernels.
  friend std::ostream& operator<<(std::ostream& out, const Profile& profile) {
    using detail::with_commas;
    const std::vector<KernelTime> kernels = profile.kernels();
    double total = 0;
    for (const KernelTime& kernel : kernels) total += kernel.seconds;
    const auto share = [&](double seconds) {
      return with_commas(total > 0 ? 100 * seconds / total : 0) + "%";
    };
    std::vector<detail::TableRow> rows{{"line, kernel", "pass", "calls", "microseconds", "share"}};
    for (const auto& [file, line, seconds] : profile.lines()) {
      rows.push_back({std::string(detail::describe(detail::Site{file.c_str(), line}).view()), "",
                      "", with_commas(1e6 * seconds), share(seconds)});
      for (const auto& [node, calls, own] : kernels) {
        if (node.line != line || node.file != file) continue;
        rows.push_back({detail::join("  ", node.name), detail::pass_name(node.pass),
                        with_commas(static_cast<double>(calls)), with_commas(1e6 * own),
                        share(own)});
      }
    }
    detail::print_table(out, "<<>>>", rows);
    return out;
  }

 private:
  friend detail::ProfileWatch;

  std::vector<KernelTime> kernels_;
  std::map<const detail::Step*, std::size_t> index_;
};

namespace detail {

class ProfileWatch {
 public:
  ProfileWatch(const NamedGraph& graph, Profile& profile) : graph_(&graph), profile_(&profile) {}

  void operator()(const RunPoint& now) {
    const std::chrono::duration<double> elapsed = Clock::now() - started_;
    if (now.step >= 0) {
      const Step& step = now.plan.steps[now.step];
      std::vector<KernelTime>& kernels = profile_->kernels_;
      const auto [at, is_new] = profile_->index_.try_emplace(&step, kernels.size());
      if (is_new) kernels.push_back({node_info(*graph_, step.origin), 0, 0});
      ++kernels[at->second].calls;
      kernels[at->second].seconds += elapsed.count();
    }
    started_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  const NamedGraph* graph_;
  Profile* profile_;
  Clock::time_point started_;
};

struct Profiled {
  Profile* profile;
};

template <const Tables& Of>
struct ArgumentOf<Of, Profiled> : WatchingArgument {
  template <class Net>
  static Watcher watcher(Profiled argument) {
    return ProfileWatch(named_graph<Net>(), *argument.profile);
  }
};

}  // namespace detail

/// An argument of `run` or `run_into`. The run has the same kernels as without it.
inline detail::Profiled profiled(Profile& profile) { return {&profile}; }

}  // namespace tenon
