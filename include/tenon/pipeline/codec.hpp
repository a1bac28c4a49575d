// Values as bytes, for artifacts and for the fingerprints of settings. Each codec also spells its
// type, so that a value is never read as another.
#pragma once

#include <array>
#include <complex>
#include <map>
#include <optional>
#include <set>
#include <tenon/data/preprocess/stored.hpp>
#include <tenon/data/record.hpp>
#include <tenon/data/struct_members.hpp>
#include <tenon/io/stored_shape.hpp>
#include <tenon/pipeline/digest.hpp>
#include <tenon/pipeline/value_file.hpp>

namespace tenon::detail::steps {

template <class T>
struct Codec {
  static_assert(never<T>,
                "tenon: an artifact or a setting must be made of numbers, strings, paths, arrays, "
                "containers, structs, transforms, datasets and ArtifactFiles");
  static std::string type();
  static void write(Output&, const T&);
  static T read(Input&);
};

template <class T>
void encode(Output& output, const T& value) {
  Codec<T>::write(output, value);
}

template <class... T>
std::string type_list() {
  return join("(", (Codec<T>::type() + ",")..., ")");
}

template <class T>
concept Scalar = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T> ||
                 std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <Scalar T>
struct Codec<T> {
  static std::string type() {
    // Whether these two have a sign depends on the processor, and a fingerprint must not.
    constexpr bool is_text = std::same_as<T, char> || std::same_as<T, wchar_t>;
    const char* kind = std::is_signed_v<T> || is_text ? "i" : "u";
    if (!std::is_integral_v<T>) kind = std::is_class_v<T> ? "c" : "f";
    if (std::is_enum_v<T> || std::same_as<T, bool>) kind = std::is_enum_v<T> ? "e" : "b";
    return join(kind, sizeof(T));
  }
  static void write(Output& output, const T& value) {
    output.sink.write(std::as_bytes(std::span(&value, 1)));
  }
  static T read(Input& input) {
    T value{};
    input.read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
};

template <class T>
inline constexpr bool is_collection = std::same_as<T, std::string>;
template <class T>
inline constexpr bool is_collection<std::vector<T>> = true;
template <class T, class Less>
inline constexpr bool is_collection<std::set<T, Less>> = true;
template <class Key, class T, class Less>
inline constexpr bool is_collection<std::map<Key, T, Less>> = true;

template <class T>
  requires is_collection<T>
struct Codec<T> {
  using Element = typename T::value_type;
  static constexpr bool is_block = Scalar<Element> && std::ranges::contiguous_range<T>;

  static std::string type() { return "list" + type_list<Element>(); }
  static void write(Output& output, const T& all) {
    output.write_count(all.size());
    if constexpr (is_block) {
      output.sink.write(std::as_bytes(std::span(all)));
    } else {
      for (const Element& each : all) steps::encode(output, each);
    }
  }
  static T read(Input& input) {
    T all;
    std::size_t left = input.read_count();
    if constexpr (is_block) {
      all.resize(input.checked(left, sizeof(Element)));
      input.read(std::as_writable_bytes(std::span(all)));
    } else {
      for (; left > 0; --left) all.insert(all.end(), Codec<Element>::read(input));
    }
    return all;
  }
};

template <class T, std::size_t Size>
struct Codec<std::array<T, Size>> {
  static std::string type() { return join("array", Size, type_list<T>()); }
  static void write(Output& output, const std::array<T, Size>& all) {
    for (const T& each : all) steps::encode(output, each);
  }
  static std::array<T, Size> read(Input& input) {
    std::array<T, Size> all{};
    for (T& each : all) each = Codec<T>::read(input);
    return all;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static std::string type() { return "optional" + type_list<T>(); }
  static void write(Output& output, const std::optional<T>& value) {
    steps::encode(output, value.has_value());
    if (value) steps::encode(output, *value);
  }
  static std::optional<T> read(Input& input) {
    if (Codec<std::uint8_t>::read(input) == 0) return std::nullopt;
    return Codec<T>::read(input);
  }
};

template <class Whole, class... Part>
struct PartsCodec {
  static std::string type() { return type_list<Part...>(); }
  static void write(Output& output, const Whole& whole) {
    std::apply([&](const auto&... part) { (steps::encode(output, part), ...); }, whole);
  }
  static Whole read([[maybe_unused]] Input& input) { return Whole{Codec<Part>::read(input)...}; }
};

template <class A, class B>
struct Codec<std::pair<A, B>> : PartsCodec<std::pair<A, B>, std::remove_const_t<A>, B> {};
template <class... Part>
struct Codec<std::tuple<Part...>> : PartsCodec<std::tuple<Part...>, Part...> {};

template <WalkableStruct T>
struct Codec<T> {
  static std::string type() {
    std::string names = "struct";
    for (const std::string& name : member_names<T>()) names += " " + name;
    return names + Codec<MemberTypes<T>>::type();
  }
  static void write(Output& output, const T& whole) {
    std::apply([&](const auto&... member) { (steps::encode(output, member), ...); },
               detail::member_tuple(whole));
  }
  static T read(Input& input) {
    return detail::make_struct<T>(
        [&]<class Member>(std::type_identity<Member>) { return Codec<Member>::read(input); });
  }
};

template <auto... Keys, class... Data>
struct Codec<Record<Feed<Keys, Data>...>> {
  using Whole = Record<Feed<Keys, Data>...>;

  static std::string type() {
    return join("record", join(" ", Keys.text)..., type_list<Data...>());
  }
  static void write(Output& output, const Whole& whole) {
    boost::hana::unpack(whole.fields,
                        [&](const auto&... field) { (steps::encode(output, field.data), ...); });
  }
  static Whole read(Input& input) {
    return {decltype(Whole::fields){Feed<Keys, Data>{Codec<Data>::read(input)}...}};
  }
};

template <XExpression T>
  requires std::same_as<T, xt::xarray<typename T::value_type>> ||
           std::same_as<T, xt::xtensor<typename T::value_type,
                                       std::tuple_size<typename T::shape_type>::value>>
struct Codec<T> {
  using Element = typename T::value_type;
  static_assert(Scalar<Element>, "tenon: an artifact's array must hold numbers");

  static std::string type() { return join("tensor", shown_shape<T>.rank, type_list<Element>()); }
  static void write(Output& output, const T& array) {
    steps::encode(output, std::vector<std::size_t>(array.shape().begin(), array.shape().end()));
    output.sink.write(std::as_bytes(std::span(array.data(), array.size())));
  }
  static T read(Input& input) {
    const auto shape = Codec<std::vector<std::size_t>>::read(input);
    input.checked(array_bytes(shape, sizeof(Element)).value_or(~std::size_t{0}), 1);
    T array = T::from_shape(shape);
    input.read(std::as_writable_bytes(std::span(array.data(), array.size())));
    return array;
  }
};

/// In a setting, a path stands for what lies there. In an artifact, it has its file's stamp beside
/// it, so that later steps see a change. One that leads into the artifact moves with that.
template <>
struct Codec<std::filesystem::path> {
  static std::string type() { return "path"; }
  static void write(Output& output, const std::filesystem::path& path) {
    if (output.folder.empty()) {
      steps::encode(output, path.empty() ? "" : digest_of_input(path));
      return;
    }
    const std::filesystem::path inner = path.lexically_normal().lexically_relative(output.folder);
    const bool is_own = !inner.empty() && *inner.begin() != "..";
    steps::encode(output, Stored{is_own, is_own ? inner : path, is_own ? "" : stamp_of(path)});
  }
  static std::filesystem::path read(Input& input) {
    const auto [is_own, name, stamp] = Codec<Stored>::read(input);
    return is_own ? input.folder() / name : std::filesystem::path(name);
  }

 private:
  using Stored = std::tuple<bool, std::string, std::string>;
};

template <AnyTransform T>
struct Codec<T> {
  static std::string type() { return StoredTransform<T>::kind; }
  static void write(Output& output, const T& transform) {
    steps::encode(output, detail::transform_text(transform));
  }
  static T read(Input& input) { return transform_from<T>(Codec<std::string>::read(input)); }
};

}  // namespace tenon::detail::steps
