// Tokens as ids, and back.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <tenon/data/preprocess/keys.hpp>
#include <vector>

namespace tenon {

struct VocabularyOptions {
  /// How many ids come before the first token's, for padding and the like.
  int reserved = 0;
  /// How many come after the last token's, for unknown tokens. With none, those are an error.
  int oov_buckets = 1;

  bool operator==(const VocabularyOptions&) const = default;
};

struct VocabularyFitOptions {
  int reserved = 0;
  int oov_buckets = 1;
  /// Rarer tokens stay unknown.
  std::int64_t min_count = 1;
  /// Keeps only so many of the most frequent.
  std::optional<std::size_t> max_tokens{};
};

/// Tokens are strings or integers. It never changes, so threads may share it.
template <detail::LookupKey Token = std::string>
class Vocabulary {
 public:
  /// The tokens get their ids in this order.
  explicit Vocabulary(std::vector<Token> tokens, VocabularyOptions options = {})
      : tokens_(std::move(tokens)), options_(options) {
    if (options.reserved < 0 || options.oov_buckets < 0)
      detail::fail("a vocabulary's reserved and oov_buckets can't be negative");
    const std::int64_t others = std::int64_t{options.reserved} + options.oov_buckets;
    if (std::cmp_greater(tokens_.size(), std::numeric_limits<int>::max() - others))
      detail::fail("a vocabulary has more ids than an int can count");
    for (const Token& token : tokens_) {
      if (!ids_.emplace(token, options.reserved + static_cast<int>(ids_.size())).second)
        detail::fail("a vocabulary lists ", detail::shown_key(token), " twice");
    }
  }

  /// The number of ids, with the reserved ones and the buckets: the rows of an embedding.
  int size() const { return first_bucket() + options_.oov_buckets; }
  const std::vector<Token>& tokens() const { return tokens_; }
  const VocabularyOptions& options() const { return options_; }
  bool contains(detail::KeyView<Token> token) const { return ids_.contains(token); }

  /// An unknown token's bucket is the same in every process and version.
  int id(detail::KeyView<Token> token) const {
    if (const auto found = ids_.find(token); found != ids_.end()) return found->second;
    if (options_.oov_buckets == 0)
      detail::fail("the vocabulary lacks ", detail::shown_key(token), ", and has no oov_buckets");
    const auto buckets = static_cast<std::uint64_t>(options_.oov_buckets);
    return first_bucket() + static_cast<int>(detail::stable_hash(token) % buckets);
  }

  template <std::ranges::range Tokens = std::initializer_list<detail::KeyView<Token>>>
    requires std::convertible_to<std::ranges::range_reference_t<Tokens>, detail::KeyView<Token>>
  std::vector<int> encode(Tokens&& tokens) const {
    std::vector<int> ids;
    if constexpr (std::ranges::sized_range<Tokens>) ids.reserve(std::ranges::size(tokens));
    for (const auto& token : tokens) ids.push_back(id(token));
    return ids;
  }

  /// A reserved id or a bucket has none, which is an error.
  const Token& token(std::int64_t id) const {
    if (id < options_.reserved || id >= first_bucket())
      detail::fail("the vocabulary has no token with the id ", id);
    return tokens_[static_cast<std::size_t>(id - options_.reserved)];
  }

  bool operator==(const Vocabulary&) const = default;

 private:
  int first_bucket() const { return options_.reserved + static_cast<int>(tokens_.size()); }

  std::vector<Token> tokens_;
  VocabularyOptions options_;
  detail::KeyMap<Token, int> ids_;
};

/// Counts tokens. Several fitters can share one pass over the data.
template <detail::LookupKey Token = std::string>
class VocabularyFitter {
 public:
  explicit VocabularyFitter(const VocabularyFitOptions& options = {}) : options_(options) {}

  void add(detail::KeyView<Token> token) {
    const auto found = counts_.find(token);
    ++(found != counts_.end() ? found->second : counts_[Token(token)]);
  }

  std::int64_t count(detail::KeyView<Token> token) const {
    const auto found = counts_.find(token);
    return found == counts_.end() ? 0 : found->second;
  }

  /// The most frequent token comes first, and of equals the least, whatever the data's order.
  [[nodiscard]] Vocabulary<Token> finish() const {
    std::vector<std::pair<std::int64_t, Token>> ranked;
    for (const auto& [token, count] : counts_) {
      if (count >= options_.min_count) ranked.emplace_back(-count, token);
    }
    std::ranges::sort(ranked);
    std::vector<Token> tokens(std::min(ranked.size(), options_.max_tokens.value_or(ranked.size())));
    for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i] = std::move(ranked[i].second);
    return Vocabulary<Token>(std::move(tokens), {options_.reserved, options_.oov_buckets});
  }

 private:
  VocabularyFitOptions options_;
  detail::KeyMap<Token, std::int64_t> counts_;
};

template <std::ranges::range Tokens>
[[nodiscard]] auto fit_vocabulary(Tokens&& tokens, const VocabularyFitOptions& options = {}) {
  VocabularyFitter<detail::KeyFor<std::ranges::range_value_t<Tokens>>> fitter(options);
  for (const auto& token : tokens) fitter.add(token);
  return fitter.finish();
}

}  // namespace tenon
