// Reinforcement learning: environments, buffers and agents. Link to tenon::rl.
#pragma once

// First, so that a mistake's diagnostic has few "included from" lines.
#include <tenon/rl/mistakes.hpp>
// The rest
#include <tenon/rl/cart_pole.hpp>
#include <tenon/rl/checkpoint.hpp>
#include <tenon/rl/dqn.hpp>
#include <tenon/rl/evaluate_policy.hpp>
#include <tenon/rl/ppo.hpp>
#include <tenon/rl/q_learning.hpp>
#include <tenon/rl/reinforce.hpp>
#include <tenon/rl/replay_buffer.hpp>
#include <tenon/rl/returns.hpp>
#include <tenon/rl/taxi.hpp>
#include <tenon/rl/vector_environment.hpp>
#include <tenon/tenon.hpp>
