// The trainer, its hooks and metrics. Link to tenon::train.
#pragma once

#include <tenon/train/mistakes.hpp>
// The rest
#include <tenon/data/dataset.hpp>
#include <tenon/train/checkpointing.hpp>
#include <tenon/train/csv_log.hpp>
#include <tenon/train/evaluate.hpp>
#include <tenon/train/fit.hpp>
#include <tenon/train/plateau.hpp>
#include <tenon/train/predict.hpp>
#include <tenon/train/progress.hpp>
#include <tenon/train/schedules.hpp>
#include <tenon/train/sequence_metrics.hpp>
#include <tenon/train/show_progress.hpp>
#include <tenon/train/stop_on_nan.hpp>
#include <tenon/train/stop_on_signal.hpp>
#include <tenon/train/tensor_board.hpp>
