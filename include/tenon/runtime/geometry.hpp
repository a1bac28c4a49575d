// Turns views into strides, and a step's shape into as few axes as its arguments allow.
#pragma once

#include <tenon/compile/plan.hpp>
#include <tenon/graph/op.hpp>
#include <tenon/kernel/launch.hpp>
#include <tenon/runtime/dimensions.hpp>

namespace tenon::detail {

/// At each iteration of a loop, an argument's offset moves by `stride`.
struct Advance {
  int loop;
  int argument;
  Index stride;
};

/// A slot with its views resolved.
struct Strided {
  int storage;  // the slot that is no view
  Index offset;
  Index stride[max_rank];
};

class Geometry {
 public:
  Geometry(const Plan& plan, const Tables& tables, const Dimensions& dimensions,
           Vec<Advance>& advances)
      : plan_(plan), tables_(tables), dimensions_(dimensions), advances_(advances) {}

  /// Fills in a step's arguments, all but their bases. `storage` gets the slot behind each, and
  /// `shapes` its extents. All three lists are those of the whole plan.
  Launch launch(const Step& step, Argument* all_arguments, int* storage, Extents* shapes) {
    const Kind kind = step.kind == StepKind::probe ? Kind::routine : plan_.forms[step.target].kind;
    const Extents shape = dimensions_.extents(step.shape);
    Argument* arguments = all_arguments + step.first;
    Launch result{arguments, step.count};
    result.shapes = shapes + step.first;
    for (int k = 0; k < step.count; ++k) {
      const int slot = plan_.arguments[step.first + k];
      const Strided view = resolve(slot, step.first + k);
      const Extents& own = shapes[step.first + k] = dimensions_.extents(plan_.slots[slot].shape);
      storage[step.first + k] = view.storage;
      arguments[k] = {nullptr, view.offset, {}};
      if (kind == Kind::reduce && k == 0) {
        lay_out_result(arguments[k], shape, step.reduced);
      } else if (kind == Kind::matmul && k == 1) {
        std::copy_n(view.stride, own.rank - 2, arguments[k].stride);
        arguments[k].stride[shape.rank - 1] = view.stride[own.rank - 1];
        arguments[k].stride[depth_axis] = view.stride[own.rank - 2];
        result.extent[depth_axis] = own.extent[own.rank - 2];
      } else if (kind == Kind::map || kind == Kind::reduce || kind == Kind::matmul) {
        std::copy_n(view.stride, own.rank, arguments[k].stride + shape.rank - own.rank);
      } else {
        const bool lacks_height = kind != Kind::routine && shape.rank == 3;
        number_from_inside(view.stride, own.rank, lacks_height, 0, arguments[k].stride);
        number_from_inside(Extents(own).extent, own.rank, lacks_height, 1,
                           shapes[step.first + k].extent);
      }
    }
    if (kind == Kind::routine) {
      result.axis = shape.rank - 1 - step.setting;
    } else if (kind == Kind::convolution || kind == Kind::pooling) {
      result.slides = Slides::read(&tables_.numbers[step.setting]);
      number_from_inside(shape.extent, shape.rank, shape.rank == 3, 1, result.extent);
    } else {
      if (kind == Kind::matmul)
        std::swap(arguments[0].stride[shape.rank - 1], arguments[0].stride[depth_axis]);
      // Each of a batch of products has its own right operand, so its rows must stay apart.
      const int fixed = kind != Kind::matmul ? 0 : std::min(2, result.shapes[1].rank - 1);
      collapse(step, shape, fixed, arguments, result);
    }
    return result;
  }

 private:
  static void number_from_inside(const Index* from, int rank, bool lacks_height, Index otherwise,
                                 Index* to) {
    std::fill_n(to, max_rank, otherwise);
    for (int axis = 0; axis < rank; ++axis) {
      to[lacks_height && axis == height_axis ? axis + 1 : axis] = from[rank - 1 - axis];
    }
  }

  static void lay_out_result(Argument& result, const Extents& shape, Axes reduced) {
    Index stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; --axis) {
      if (has_axis(reduced, axis)) continue;
      result.stride[axis] = stride;
      stride *= shape.extent[axis];
    }
  }

  /// An axis whose extent is a fixed 1 gets stride 0, so that it broadcasts.
  Strided resolve(int index, int argument) {
    const Slot& slot = plan_.slots[index];
    const Extents shape = dimensions_.extents(slot.shape);
    Strided view =
        is_view(slot.kind) ? resolve(slot.source, argument) : Strided{index, given(slot), {}};
    const Strided source = view;
    if (slot.kind == Kind::axes) {
      for (int axis = 0; axis < shape.rank; ++axis) {
        const int from = AxisMap{slot.attribute}.source(axis);
        view.stride[axis] = from < 0 ? 0 : source.stride[from];
      }
    } else if (slot.kind == Kind::slice) {
      const Range range = Range::of(slot.attribute);
      view.offset +=
          first_position(slot, range, shape.extent[range.axis]) * source.stride[range.axis];
      view.stride[range.axis] *= range.step;
    } else if (slot.kind == Kind::element) {
      const auto loop = static_cast<int>(slot.attribute);
      const bool backwards = plan_.steps[loop].backwards;
      if (backwards)
        view.offset += (dimensions_.elements(plan_.steps[loop].shape) - 1) * source.stride[0];
      advances_.push({loop, argument, backwards ? -source.stride[0] : source.stride[0]});
      std::copy_n(source.stride + 1, shape.rank, view.stride);
    } else {
      for (Index axis = shape.rank - 1, stride = 1; axis >= 0; stride *= shape.extent[axis--]) {
        view.stride[axis] = stride;
      }
    }
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (tables_.shapes[slot.shape].extent[axis] == 1) view.stride[axis] = 0;
    }
    return view;
  }

  /// Throws unless the slice lies within its source.
  Index first_position(const Slot& slot, const Range& range, Index length) const {
    if (length == 0) return 0;
    const int whole = plan_.slots[slot.source].shape;
    const Index first = dimensions_.compute(range.start);
    const Index last = first + (length - 1) * range.step;
    if (std::min(first, last) < 0)
      dimensions_.fail_for(whole, join(" has no slice from ", std::min(first, last)));
    if (std::max(first, last) >= dimensions_.extents(whole).extent[range.axis]) {
      dimensions_.fail_for(whole, join(" has no slice up to ", std::max(first, last) + 1));
    }
    return first;
  }

  Index given(const Slot& slot) const {
    if (slot.kind != Kind::literal && slot.kind != Kind::size) return 0;
    const AttributePair pair = AttributePair::of(slot.attribute);
    return with_element(slot.type, [&]<class T>(T) {
      return pack_given(slot.kind == Kind::literal ? literal_value<T>(slot.attribute)
                                                   : static_cast<T>(dimensions_.elements(
                                                         pair.low, static_cast<Axes>(pair.high))));
    });
  }

  /// Renumbers the axes from the inside, drops those of extent 1, and joins neighbours that every
  /// argument walks as one. The first `fixed` axes stay, and nothing joins them.
  static void collapse(const Step& step, const Extents& shape, int fixed, Argument* arguments,
                       Launch& launch) {
    int source[max_rank]{};
    int rank = 0;
    for (int axis = step.column; axis >= 0; --axis) {
      if (rank >= std::max(fixed, 1) && shape.extent[axis] == 1) continue;
      bool joins =
          rank > fixed && has_axis(step.reduced, axis) == has_axis(step.reduced, source[rank - 1]);
      for (int k = 0; joins && k < step.count; ++k) {
        const Index* stride = arguments[k].stride;
        joins = stride[axis] == stride[source[rank - 1]] * launch.extent[rank - 1];
      }
      if (!joins) source[rank++] = axis;
      launch.extent[rank - 1] *= shape.extent[axis];
    }
    // Kernels reduce fastest along rows.
    for (int axis = row_axis + 1; axis < rank && !has_axis(step.reduced, source[row_axis]);
         ++axis) {
      if (!has_axis(step.reduced, source[axis])) continue;
      std::swap(source[row_axis], source[axis]);
      std::swap(launch.extent[row_axis], launch.extent[axis]);
    }
    for (int axis = 0; axis < rank; ++axis) {
      if (has_axis(step.reduced, source[axis])) launch.reduced |= axis_bit(axis);
    }
    for (int k = 0; k < step.count; ++k) {
      const Argument before = arguments[k];
      for (int axis = 0; axis < max_rank; ++axis) {
        arguments[k].stride[axis] = axis < rank ? before.stride[source[axis]] : 0;
      }
    }
  }

  const Plan& plan_;
  const Tables& tables_;
  const Dimensions& dimensions_;
  Vec<Advance>& advances_;
};

}  // namespace tenon::detail
