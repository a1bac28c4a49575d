// Tenon: neural networks that the C++ compiler checks, differentiates and fuses.
#pragma once

#include <tenon/compile/graph_type.hpp>
#include <tenon/cpu/cpu.hpp>
#include <tenon/graph/action.hpp>
#include <tenon/graph/declare.hpp>
#include <tenon/graph/gradient.hpp>
#include <tenon/nn/dense.hpp>
#include <tenon/nn/dropout.hpp>
#include <tenon/nn/loss.hpp>
#include <tenon/nn/softmax.hpp>
#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/broadcast.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/matmul.hpp>
#include <tenon/ops/mode.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/reshape.hpp>
#include <tenon/ops/scan.hpp>
#include <tenon/optim/adam.hpp>
#include <tenon/optim/sgd.hpp>
#include <tenon/runtime/copy_weights.hpp>
#include <tenon/runtime/model.hpp>
