// Checkpoints, NumPy's files and TensorBoard's. Link to tenon::io, or add -lz.
#pragma once

#include <tenon/io/checkpoint.hpp>
#include <tenon/io/checkpoint_directory.hpp>
#include <tenon/io/events.hpp>
#include <tenon/io/npy.hpp>
#include <tenon/io/npz.hpp>
