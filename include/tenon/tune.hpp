// Hyperparameter search, and its hook for the trainer. Link to tenon::tune.
#pragma once

#include <tenon/tune/pruning.hpp>
#include <tenon/tune/study.hpp>
