// Parses the JSON header of a safetensors file.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <tenon/io/byte_source.hpp>
#include <tenon/io/excerpt.hpp>
#include <tenon/io/metadata.hpp>
#include <vector>

namespace tenon::detail {

inline constexpr std::string_view metadata_key = "__metadata__";
inline constexpr int max_header_depth = 8;
inline constexpr std::size_t max_stored_rank = 64;

struct TensorRecord {
  std::string dtype;
  std::vector<std::size_t> shape;
  std::vector<std::size_t> offsets;  // the first byte of its data, and the one after the last
};

struct SafetensorsHeader {
  std::map<std::string, TensorRecord, std::less<>> tensors;
  Metadata metadata;
};

/// Takes the parser's events, so that a hostile header is refused at its first wrong token and no
/// tree is ever built.
class HeaderReader final : public nlohmann::json::json_sax_t {
 public:
  explicit HeaderReader(const ByteSource& source) : source_(&source) {}

  SafetensorsHeader read(std::string_view text) && {
    // The parser would take a zero byte for the end.
    if (text.find('\0') != std::string_view::npos) source_->damaged("its header holds a zero byte");
    nlohmann::json::sax_parse(text.data(), text.data() + text.size(), this);
    return std::move(header_);
  }

  bool null() override { return (depth_ == 1 && in_metadata()) || other_value(); }
  bool boolean(bool) override { return other_value(); }
  bool number_integer(number_integer_t) override { return other_value(); }
  bool number_float(number_float_t, const string_t&) override { return other_value(); }
  bool binary(binary_t&) override { return other_value(); }

  bool number_unsigned(number_unsigned_t number) override {
    std::vector<std::size_t>* numbers = depth_ == 3 ? list() : nullptr;
    if (numbers == nullptr) return other_value();
    if (numbers->size() == max_stored_rank)
      refuse("has more than ", max_stored_rank, " numbers in ", in_quotes(field_));
    numbers->push_back(number);
    return true;
  }

  bool string(string_t& text) override {
    if (depth_ != 2 || (!in_metadata() && field_ != "dtype")) return other_value();
    (in_metadata() ? header_.metadata[field_] : tensor_->dtype) = std::move(text);
    return true;
  }

  bool start_object(std::size_t) override { return descend(depth_ < 2); }
  bool start_array(std::size_t) override { return descend(depth_ == 2 && list() != nullptr); }
  bool end_array() override { return ascend(); }

  bool end_object() override {
    for (const char* needed : {"dtype", "shape", "data_offsets"}) {
      if (depth_ == 2 && !in_metadata() && !fields_.contains(needed)) refuse("has no ", needed);
    }
    return ascend();
  }

  bool key(string_t& text) override {
    if (depth_ == 1) {
      name_ = std::move(text);
      fields_.clear();
      if (in_metadata() ? std::exchange(has_metadata_, true) : header_.tensors.contains(name_))
        refuse("is listed twice");
      tensor_ = in_metadata() ? nullptr : &header_.tensors[name_];
    } else if (depth_ == 2) {
      field_ = std::move(text);
      if (!fields_.insert(field_).second) refuse("has ", in_quotes(field_), " twice");
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string&,
                   const nlohmann::json::exception&) override {
    source_->damaged("its header is not valid JSON at byte ", position,
                     depth_ > 1 ? join(", in ", subject()) : "");
  }

 private:
  bool in_metadata() const { return name_ == metadata_key; }

  std::vector<std::size_t>* list() const {
    if (in_metadata()) return nullptr;
    if (field_ == "shape") return &tensor_->shape;
    return field_ == "data_offsets" ? &tensor_->offsets : nullptr;
  }

  /// Fields that later versions of the format may add to a tensor can hold anything.
  bool other_value() const {
    if (depth_ == 0) source_->damaged("its header is not a JSON object");
    if (depth_ == 1) refuse("is not a JSON object");
    if (in_metadata() || field_ == "dtype") refuse("needs a string for ", in_quotes(field_));
    if (list() != nullptr) refuse("needs a list of whole numbers from 0 for ", in_quotes(field_));
    return true;
  }

  bool descend(bool expected) {
    if (!expected) other_value();
    if (++depth_ > max_header_depth) refuse("nests deeper than ", max_header_depth, " levels");
    return true;
  }

  bool ascend() {
    --depth_;
    return true;
  }

  std::string subject() const {
    return in_metadata() ? "the metadata" : join("tensor ", in_quotes(name_));
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    source_->damaged(subject(), " ", cause...);
  }

  const ByteSource* source_;
  SafetensorsHeader header_;
  int depth_ = 0;
  bool has_metadata_ = false;
  std::string name_;
  TensorRecord* tensor_ = nullptr;
  std::string field_;
  std::set<std::string> fields_;
};

}  // namespace tenon::detail
