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

  /// Fills in a step's arguments, all but their bases, and `storage` with the slot behind each.
  Launch launch(const Step& step, Argument* all_arguments, int* storage) {
    const Kind kind = plan_.forms[step.target].kind;
    const Extents shape = dimensions_.extents(step.shape);
    Launch result{all_arguments + step.first, step.count, 0, {1, 1, 1, 1, 1, 1, 1}};
    Argument* arguments = all_arguments + step.first;
    for (int k = 0; k < step.count; ++k) {
      const int slot = plan_.arguments[step.first + k];
      const Strided view = resolve(slot, step.first + k);
      storage[step.first + k] = view.storage;
      arguments[k] = {nullptr, view.offset, {}};
      if (kind == Kind::reduce && k == 0) {
        lay_out_result(arguments[k], shape, step.reduced);
      } else if (kind == Kind::matmul && k == 1) {
        arguments[k].stride[shape.rank - 1] = view.stride[1];
        arguments[k].stride[depth_axis] = view.stride[0];
        result.extent[depth_axis] = dimensions_.extents(plan_.slots[slot].shape).extent[0];
      } else {
        const int rank = tables_.shapes[plan_.slots[slot].shape].rank;
        std::copy_n(view.stride, rank, arguments[k].stride + shape.rank - rank);
      }
    }
    if (kind == Kind::matmul)
      std::swap(arguments[0].stride[shape.rank - 1], arguments[0].stride[depth_axis]);
    collapse(step, shape, kind == Kind::matmul, arguments, result);
    return result;
  }

 private:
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
      const auto [axis, start] = AttributePair::of(slot.attribute);
      const int whole = plan_.slots[slot.source].shape;
      if (start + shape.extent[axis] > dimensions_.extents(whole).extent[axis]) {
        dimensions_.fail_for(whole, join(" has no slice up to ", start + shape.extent[axis]));
      }
      view.offset += start * source.stride[axis];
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
  /// argument walks as one.
  static void collapse(const Step& step, const Extents& shape, bool is_product, Argument* arguments,
                       Launch& launch) {
    int source[max_rank]{};
    int rank = 0;
    for (int axis = step.column; axis >= 0; --axis) {
      if (rank > 0 && shape.extent[axis] == 1) continue;
      bool joins = rank > (is_product ? 1 : 0) &&
                   has_axis(step.reduced, axis) == has_axis(step.reduced, source[rank - 1]);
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
