// Tenon: neural networks that the C++ compiler checks, differentiates and fuses.
#pragma once

// Each header that reports mistakes comes before those that include it. Compilers print the chain
// of includes above an error, and this keeps it short.
#include <tenon/graph/mistakes.hpp>
// Graphs
#include <tenon/graph/declare.hpp>
#include <tenon/graph/gradient.hpp>
#include <tenon/graph/map.hpp>
#include <tenon/graph/minimize.hpp>
// Ops
#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/broadcast.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/concat.hpp>
#include <tenon/ops/custom_gradient.hpp>
#include <tenon/ops/division.hpp>
#include <tenon/ops/error_function.hpp>
#include <tenon/ops/exponential.hpp>
#include <tenon/ops/gather.hpp>
#include <tenon/ops/index.hpp>
#include <tenon/ops/logic.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/matmul.hpp>
#include <tenon/ops/mode.hpp>
#include <tenon/ops/opaque.hpp>
#include <tenon/ops/order.hpp>
#include <tenon/ops/piecewise.hpp>
#include <tenon/ops/power.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/reshape.hpp>
#include <tenon/ops/rounding.hpp>
#include <tenon/ops/sampling.hpp>
#include <tenon/ops/scan.hpp>
#include <tenon/ops/slice.hpp>
#include <tenon/ops/statistics.hpp>
#include <tenon/ops/trigonometry.hpp>
// Layers, losses and optimizers
#include <tenon/nn/activation.hpp>
#include <tenon/nn/attention.hpp>
#include <tenon/nn/convolution.hpp>
#include <tenon/nn/cross_entropy.hpp>
#include <tenon/nn/dense.hpp>
#include <tenon/nn/dropout.hpp>
#include <tenon/nn/embedding.hpp>
#include <tenon/nn/loss.hpp>
#include <tenon/nn/normalization.hpp>
#include <tenon/nn/pooling.hpp>
#include <tenon/nn/softmax.hpp>
#include <tenon/nn/transformer.hpp>
#include <tenon/optim/adagrad.hpp>
#include <tenon/optim/adam.hpp>
#include <tenon/optim/follow.hpp>
#include <tenon/optim/rmsprop.hpp>
#include <tenon/optim/sgd.hpp>
// Models
#include <tenon/compile/graph_type.hpp>
#include <tenon/runtime/mistakes.hpp>
#include <tenon/runtime/model.hpp>
// What builds on them
#include <tenon/cpu/cpu.hpp>
#include <tenon/runtime/copy_weights.hpp>
