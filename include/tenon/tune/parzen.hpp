// A density over several parameters: a weighted sum of one kernel for each of some trials, and a
// uniform one. Along a parameter that its trial lacks, a kernel is uniform too.
#pragma once

#include <numbers>
#include <span>
#include <tenon/data/record_random.hpp>
#include <tenon/tune/history.hpp>

namespace tenon::detail::tune {

struct Axis {
  const Domain* domain;
  const Parameter* parameter;
};

/// The deviation of the kernels along a number's axis.
struct Bandwidth {
  double least;
  /// Widens it where the trials lie far apart, by Scott's rule.
  bool follows_spread;
};

/// Coordinates lie in [0, 1]; see Domain::to_unit.
class Parzen {
 public:
  /// `weights` has one for each trial, with a mean of 1.
  Parzen(std::span<const Axis> axes, std::span<const std::size_t> trials,
         std::vector<double> weights, Bandwidth bandwidth)
      : log_weights_(std::move(weights)) {
    log_weights_.push_back(1);
    for (double& weight : log_weights_) weight = std::log(weight);
    for (const Axis& axis : axes) {
      Kernels& along = axes_.emplace_back();
      along.centres.reserve(log_weights_.size());
      for (const std::size_t trial : trials) {
        const double value = axis.parameter->in(trial);
        along.centres.push_back(std::isnan(value) ? value : axis.domain->to_unit(value));
      }
      along.centres.push_back(not_a_number);
      if (axis.domain->is_categorical()) {
        shape_for_choices(along, axis.domain->count());
      } else {
        shape_for_numbers(along, *axis.domain, axes.size(), bandwidth);
      }
    }
  }

  /// From now on, the density is that at this coordinate of the last axis, which is dropped.
  void fix_last(double coordinate) {
    axes_.back().add_log_density(coordinate, log_weights_);
    axes_.pop_back();
  }

  /// Up to a constant.
  double log_density(std::span<const double> point) {
    terms_ = log_weights_;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      axes_[axis].add_log_density(point[axis], terms_);
    const double largest = std::ranges::max(terms_);
    double sum = 0;
    for (const double term : terms_) {
      if (term > largest - negligible) sum += std::exp(term - largest);
    }
    return largest + std::log(sum);
  }

  std::vector<double> draw(RecordRandom& random) const {
    const std::size_t kernel = draw_kernel(random);
    std::vector<double> point;
    point.reserve(axes_.size());
    for (const Kernels& along : axes_) point.push_back(along.draw(kernel, random));
    return point;
  }

 private:
  /// A term this far below the largest logarithm is not worth its `exp`.
  static constexpr double negligible = 16;

  /// All kernels, along one axis. For numbers each is a normal density that is cut off at 0 and 1.
  /// For choices it is the trial's own, mixed with a uniform `share`.
  struct Kernels {
    std::vector<double> centres;
    /// 1 where a kernel has a centre, and 0 where it is uniform.
    std::vector<double> presence;
    /// The logarithm of each kernel's density at its centre.
    std::vector<double> peaks;
    double deviation = 0;
    double share = 0;
    double choices = 0;

    void add_log_density(double at, std::vector<double>& terms) const {
      if (choices > 0) {
        const double other = std::log(share);
        const double own = std::log(share + (1 - share) * choices);
        for (std::size_t i = 0; i < terms.size(); ++i)
          terms[i] += presence[i] * (centres[i] == at ? own : other);
        return;
      }
      const double curvature = -0.5 / (deviation * deviation);
      for (std::size_t i = 0; i < terms.size(); ++i)
        terms[i] += peaks[i] + presence[i] * curvature * (at - centres[i]) * (at - centres[i]);
    }

    double draw(std::size_t kernel, RecordRandom& random) const {
      if (presence[kernel] == 0 || random.chance(share)) return random.uniform();
      for (;;) {
        const double radius = std::sqrt(-2 * std::log1p(-random.uniform()));
        const double normal = radius * std::cos(random.uniform(0, 2 * std::numbers::pi));
        const double drawn = centres[kernel] + deviation * normal;
        if (drawn >= 0 && drawn <= 1) return drawn;
      }
    }

    /// Sets `presence`, and returns the number of centres.
    double mark_present() {
      double count = 0;
      for (double& centre : centres) {
        count += presence.emplace_back(std::isnan(centre) ? 0 : 1);
        if (std::isnan(centre)) centre = 0;
      }
      return count;
    }
  };

  static void shape_for_choices(Kernels& along, double choices) {
    along.choices = choices;
    along.share = choices / (choices + along.mark_present() + 1);
  }

  static void shape_for_numbers(Kernels& along, const Domain& domain, std::size_t dimensions,
                                Bandwidth bandwidth) {
    const double count = std::max(along.mark_present(), 1.0);
    double sum = 0;
    double squares = 0;
    for (const double centre : along.centres) sum += centre, squares += centre * centre;
    const double spread = std::sqrt(std::max(squares / count - sum * sum / (count * count), 0.0));
    const double scott = spread * std::pow(count, -1 / (static_cast<double>(dimensions) + 4));
    const double half_cell = domain.is_discrete() ? 0.5 / domain.count() : 0;
    along.deviation = std::max({bandwidth.least, bandwidth.follows_spread ? scott : 0, half_cell});

    const double scale = 1 / (along.deviation * std::numbers::sqrt2);
    const double peak = std::log(scale * std::numbers::inv_sqrtpi);
    const auto beyond = [&](double distance) {
      return distance * scale > 3 ? 0 : std::erfc(distance * scale) / 2;
    };
    along.peaks.resize(along.centres.size());
    for (std::size_t i = 0; i < along.centres.size(); ++i) {
      if (along.presence[i] == 0) continue;
      const double cut_off = beyond(along.centres[i]) + beyond(1 - along.centres[i]);
      along.peaks[i] = cut_off == 0 ? peak : peak - std::log1p(-cut_off);
    }
  }

  std::size_t draw_kernel(RecordRandom& random) const {
    const double largest = std::ranges::max(log_weights_);
    double total = 0;
    for (const double weight : log_weights_) total += std::exp(weight - largest);
    double left = random.uniform(0, total);
    for (std::size_t kernel = 0; kernel + 1 < log_weights_.size(); ++kernel) {
      left -= std::exp(log_weights_[kernel] - largest);
      if (left < 0) return kernel;
    }
    return log_weights_.size() - 1;
  }

  std::vector<double> log_weights_;
  std::vector<Kernels> axes_;
  std::vector<double> terms_;
};

}  // namespace tenon::detail::tune
