// Transforms as JSON. Checkpoints hold this text, so every later version must read it.
#pragma once

#include <nlohmann/json.hpp>
#include <tenon/data/preprocess/bucketizer.hpp>
#include <tenon/data/preprocess/lookup_table.hpp>
#include <tenon/data/preprocess/normalizer.hpp>
#include <tenon/data/preprocess/vocabulary.hpp>
#include <tenon/text/alphabet.hpp>

namespace tenon::detail {

inline constexpr int transform_format = 1;

/// JSON would turn NaN and infinity into null.
template <class T>
nlohmann::json to_stored(const T& value) {
  if constexpr (std::floating_point<T>) {
    if (!std::isfinite(value)) fail("it holds NaN or infinity");
  }
  return value;
}

template <class T>
T from_stored(const nlohmann::json& stored) {
  T value = stored.get<T>();
  if constexpr (std::integral<T>) {
    if (nlohmann::json(value).dump() != stored.dump()) fail("its type can't hold ", stored.dump());
  }
  return value;
}

template <class T>
struct StoredTransform;

template <class Token>
struct StoredTransform<Vocabulary<Token>> {
  static constexpr const char* kind = "vocabulary";

  static nlohmann::json write(const Vocabulary<Token>& vocabulary) {
    return {{"tokens", vocabulary.tokens()},
            {"reserved", vocabulary.options().reserved},
            {"oov_buckets", vocabulary.options().oov_buckets}};
  }
  static Vocabulary<Token> read(const nlohmann::json& stored) {
    std::vector<Token> tokens;
    for (const nlohmann::json& token : stored.at("tokens"))
      tokens.push_back(from_stored<Token>(token));
    return Vocabulary<Token>(std::move(tokens), {from_stored<int>(stored.at("reserved")),
                                                 from_stored<int>(stored.at("oov_buckets"))});
  }
};

template <class Key, class Value>
struct StoredTransform<LookupTable<Key, Value>> {
  static constexpr const char* kind = "lookup_table";

  static nlohmann::json write(const LookupTable<Key, Value>& table) {
    nlohmann::json stored{{"entries", nlohmann::json::array()}};
    for (const auto& [key, value] : table.entries())
      stored["entries"].push_back(nlohmann::json::array({key, detail::to_stored(value)}));
    if (const auto& fallback = table.fallback()) stored["fallback"] = detail::to_stored(*fallback);
    return stored;
  }
  static LookupTable<Key, Value> read(const nlohmann::json& stored) {
    typename LookupTable<Key, Value>::Entries entries;
    for (const nlohmann::json& entry : stored.at("entries"))
      entries.emplace_back(from_stored<Key>(entry.at(0)), from_stored<Value>(entry.at(1)));
    std::optional<Value> fallback;
    if (stored.contains("fallback")) fallback = from_stored<Value>(stored["fallback"]);
    return LookupTable<Key, Value>(std::move(entries), std::move(fallback));
  }
};

template <>
struct StoredTransform<Normalizer> {
  static constexpr const char* kind = "normalizer";

  static nlohmann::json write(const Normalizer& normalizer) {
    return {{"mean", normalizer.mean()}, {"scale", normalizer.scale()}};
  }
  static Normalizer read(const nlohmann::json& stored) {
    return {stored.at("mean").get<std::vector<double>>(),
            stored.at("scale").get<std::vector<double>>()};
  }
};

template <>
struct StoredTransform<Bucketizer> {
  static constexpr const char* kind = "bucketizer";

  static nlohmann::json write(const Bucketizer& bucketizer) {
    return {{"boundaries", bucketizer.boundaries()}};
  }
  static Bucketizer read(const nlohmann::json& stored) {
    return Bucketizer(stored.at("boundaries").get<std::vector<double>>());
  }
};

template <>
struct StoredTransform<Alphabet> {
  static constexpr const char* kind = "alphabet";

  static nlohmann::json write(const Alphabet& alphabet) {
    return {{"characters", alphabet.characters()}, {"reserved", alphabet.reserved()}};
  }
  static Alphabet read(const nlohmann::json& stored) {
    return Alphabet(stored.at("characters").get<std::string>(),
                    {from_stored<int>(stored.at("reserved"))});
  }
};

template <class T>
concept AnyTransform = requires { StoredTransform<T>::kind; };

/// Without the "[json.exception...]" in front.
inline std::string_view cause_in(const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(std::min(message.find(' '), message.size() - 1) + 1);
}

template <AnyTransform T>
std::string transform_text(const T& transform) try {
  nlohmann::json stored = StoredTransform<T>::write(transform);
  stored["kind"] = StoredTransform<T>::kind;
  stored["format"] = transform_format;
  return stored.dump();
} catch (const nlohmann::json::exception& error) {
  fail(cause_in(error));
}

template <AnyTransform T>
T transform_from(std::string_view text) try {
  const auto stored = nlohmann::json::parse(text);
  if (const int format = stored.at("format"); format > transform_format)
    fail("it has format ", format, ", which needs a later version of Tenon");
  if (const std::string kind = stored.at("kind"); kind != StoredTransform<T>::kind)
    fail("it is of the kind ", in_quotes(kind));
  return StoredTransform<T>::read(stored);
} catch (const nlohmann::json::exception& error) {
  fail(printable_excerpt(cause_in(error)));
}

}  // namespace tenon::detail
