// Runs a test on several ranks: on those of mpirun if that started the program, or else on threads.
#pragma once

#include <doctest/doctest.h>

#include <optional>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <support/thread_ranks.hpp>
#include <tenon/distributed.hpp>

namespace support {

inline void on_each_rank(const std::function<void(const tenon::Group&)>& work) {
  if (tenon::world().size() > 1) {
    tenon::world().together([&] { work(tenon::world()); });
    return;
  }
  for (const int ranks : {2, 3}) {
    for (const std::string& failure : on_ranks(ranks, work))
      CHECK_MESSAGE(failure.empty(), failure);
  }
}

/// One folder for all ranks.
class SharedScratch {
 public:
  explicit SharedScratch(const tenon::Group& group) {
    path_ = group.broadcast(group.rank() == 0 ? own_.emplace().path().string() : "");
  }

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::optional<Scratch> own_;
  std::filesystem::path path_;
};

inline bool is_same_on_all(const tenon::Group& group, const std::string& own) {
  return std::ranges::count(group.gather(own), own) == group.size();
}

/// The greatest difference of two models' floating-point variables. NaN counts as infinite.
template <class A, class B>
double distance(const A& a, const B& b) {
  double most = 0;
  for (const tenon::VariableInfo& variable : a.variables()) {
    if (variable.element != tenon::ElementType::float32) continue;
    const auto ours = a.template read<float>(variable.name);
    const auto theirs = b.template read<float>(variable.name);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const double gap = std::abs(ours[i] - theirs[i]);
      most = std::isnan(gap) ? std::numeric_limits<double>::infinity() : std::max(most, gap);
    }
  }
  return most;
}

}  // namespace support
