// Reads and writes a T5's folder, as Hugging Face's transformers has it.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <tenon/io/checkpoint.hpp>
#include <vector>

#include "t5.hpp"
#include "t5_tokenizer.hpp"

namespace examples::t5 {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* pieces_file = "spiece.model";
inline constexpr const char* weights_file = "model.safetensors";

class Config {
 public:
  explicit Config(const std::filesystem::path& file)
      : name_("'" + file.string() + "'"),
        settings_(nlohmann::json::parse(std::ifstream(file), nullptr, false)) {
    if (!settings_.is_object()) throw std::runtime_error(name_ + " is no JSON object");
    // A setting that is left out has transformers' default, which is the same.
    const nlohmann::json compiled_in{{"model_type", "t5"},
                                     {"num_layers", blocks},
                                     {"num_decoder_layers", blocks},
                                     {"feed_forward_proj", "relu"},
                                     {"tie_word_embeddings", true},
                                     {"scale_decoder_outputs", true},
                                     {"layer_norm_epsilon", epsilon},
                                     {"relative_attention_num_buckets", buckets},
                                     {"relative_attention_max_distance", far_distance},
                                     {"decoder_start_token_id", special.start},
                                     {"eos_token_id", special.end}};
    for (const auto& setting : compiled_in.items()) {
      const nlohmann::json given = find(setting.key());
      if (given.is_null() || given == setting.value()) continue;
      throw std::runtime_error(name_ + " has " + setting.key() + " = " + given.dump() +
                               ", but t5.hpp is written for " + setting.value().dump());
    }
  }

  int size(const std::string& key) const {
    const nlohmann::json given = find(key);
    if (!given.is_number_integer() || given < 1 || given > 1'000'000)
      throw std::runtime_error(name_ + " needs " + key + ", a whole number from 1 to 1000000");
    return given.get<int>();
  }

  float dropout_rate() const {
    const nlohmann::json given = find("dropout_rate");
    if (given.is_null()) return 0.1F;
    if (!given.is_number() || given < 0 || given >= 1)
      throw std::runtime_error(name_ + " needs a dropout_rate from 0 to below 1");
    return given.get<float>();
  }

 private:
  nlohmann::json find(const std::string& key) const {
    return settings_.value(key, nlohmann::json());
  }

  std::string name_;
  nlohmann::json settings_;
};

/// Files may repeat the tied embedding, and t5-small's has a bias that nothing uses.
inline std::string own_name(const std::string& name) {
  if (name.ends_with(".embed_tokens.weight") || name == "lm_head.weight") return "shared.weight";
  return name.ends_with("EncDecAttention.relative_attention_bias.weight") ? "" : name;
}

inline Model<T5> load_model(const std::filesystem::path& folder, const Tokenizer& tokenizer,
                            const ModelOptions& options) {
  const Config config(folder / config_file);
  if (tokenizer.size() > config.size("vocab_size")) {
    throw std::runtime_error("'" + (folder / pieces_file).string() + "' has " +
                             std::to_string(tokenizer.size()) +
                             " pieces, more than the model's vocab_size");
  }
  Model<T5> model(options, extent<vocabulary>(config.size("vocab_size")),
                  extent<width>(config.size("d_model")), extent<hidden>(config.size("d_ff")),
                  extent<heads>(config.size("num_heads")), extent<head_width>(config.size("d_kv")));
  load(model, folder / weights_file, {.weights_only = true, .rename = own_name});
  const std::vector rate{config.dropout_rate()};
  for (const auto& variable : model.variables()) {
    if (variable.name.ends_with("dropout.p")) model.write(variable.name, rate);
  }
  return model;
}

/// Changes with the files that the model is loaded from, wherever they lie.
inline std::string checksum_of_model(const std::filesystem::path& folder) {
  uLong sum = 0;
  std::vector<char> piece(std::size_t{1} << 20U);
  for (const char* name : {config_file, pieces_file, weights_file}) {
    std::ifstream file(folder / name, std::ios::binary);
    while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()),
                    static_cast<std::size_t>(file.gcount()));
    }
    if (!file.eof()) throw std::runtime_error("cannot read '" + (folder / name).string() + "'");
  }
  return std::to_string(sum);
}

/// It copies every weight, so it is for when something looks wrong.
inline void require_finite_weights(const Model<T5>& model) {
  for (const auto& variable : model.variables()) {
    if (variable.role != Role::parameter) continue;
    const auto values = model.read<float>(variable.name);
    if (!std::ranges::all_of(values.storage(), [](float value) { return std::isfinite(value); }))
      throw std::runtime_error("'" + std::string(variable.name) + "' has NaN or infinity");
  }
}

/// `folder` gets the weights, and the other files of the folder that they were `loaded_from`.
inline void save_model(const Model<T5>& model, const std::filesystem::path& folder,
                       const std::filesystem::path& loaded_from) {
  for (const char* file : {config_file, pieces_file}) {
    std::filesystem::remove(folder / file);
    std::filesystem::copy_file(loaded_from / file, folder / file);
  }
  save(model, folder / weights_file, {.weights_only = true, .metadata = {{"format", "pt"}}});
}

}  // namespace examples::t5
