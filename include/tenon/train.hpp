// What surrounds a training loop. Link to tenon::train.
#pragma once

#include <tenon/train/progress.hpp>
