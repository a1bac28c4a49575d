// A batch is a record: data under the names of a graph's inputs.
#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/unpack.hpp>
#include <tenon/runtime/arguments.hpp>
#include <tenon/runtime/mistakes.hpp>

namespace tenon {
namespace detail {

template <class... Key>
struct UnknownField {
  static_assert(never<Key...>,
                "tenon: the record has no field of this name; a hook lists the outputs that it "
                "reads as using fetches = Fetches<names>");
};

template <class... Feeds>
struct Record;

template <auto... Keys, class... Data>
struct Record<Feed<Keys, Data>...> {
  boost::hana::basic_tuple<Feed<Keys, Data>...> fields;

  /// Of the first field that has the name, or -1.
  static constexpr int position(const char* name) {
    int at = 0;
    return ((same_text(Keys.text, name) || (++at, false)) || ...) ? at : -1;
  }
};

template <auto... Keys, class... Data>
Record<Feed<Keys, Data>...> record_of(Feed<Keys, Data>... fields) {
  return {boost::hana::basic_tuple<Feed<Keys, Data>...>(std::move(fields)...)};
}

inline Record<> record_of() { return {}; }

/// A lazy expression or an adaptor may refer to a local array, so it is computed or copied.
template <class Data>
auto owned(Data&& data) {
  if constexpr (XExpression<Data>) {
    using Container = std::remove_cvref_t<decltype(xt::eval(data))>;
    return typename Container::temporary_type(std::forward<Data>(data));
  } else if constexpr (std::is_array_v<std::remove_reference_t<Data>>) {
    return std::to_array(data);
  } else {
    return std::forward<Data>(data);
  }
}

template <auto Key, class Data>
Feed<Key, const Data&> refer_to(const Data& data) {
  return {data};
}

/// A record that refers to the fields of another.
template <auto... Keys, class... Data>
auto fields_of(const Record<Feed<Keys, Data>...>& whole) {
  return boost::hana::unpack(whole.fields, [](const auto&... field) {
    return detail::record_of(refer_to<Keys>(field.data)...);
  });
}

template <char... Letters>
constexpr auto name_from(boost::hana::string<Letters...>) {
  constexpr char text[] = {Letters..., '\0'};
  return Name<sizeof(text)>(text);
}

template <class Accessor, class Struct>
auto member_of(const Accessor& accessor, const Struct& whole) {
  using Key = std::remove_cvref_t<decltype(boost::hana::first(accessor))>;
  return refer_to<name_from(Key{})>(boost::hana::second(accessor)(whole));
}

template <class Struct>
  requires boost::hana::Struct<Struct>::value
auto fields_of(const Struct& whole) {
  return boost::hana::unpack(boost::hana::accessors<Struct>(), [&](const auto&... accessor) {
    return detail::record_of(detail::member_of(accessor, whole)...);
  });
}

/// The fields of each in turn.
template <class... Feeds>
Record<Feeds...> joined(Record<Feeds...> only) {
  return only;
}
template <class... A, class... B, class... Rest>
auto joined(Record<A...> a, Record<B...> b, Rest... rest) {
  return boost::hana::unpack(std::move(a.fields), [&](A&&... first) {
    return boost::hana::unpack(std::move(b.fields), [&](B&&... second) {
      return detail::joined(detail::record_of(std::move(first)..., std::move(second)...),
                            std::move(rest)...);
    });
  });
}

template <auto Key, class Whole>
decltype(auto) field_named(Whole& whole) {
  constexpr int position = Whole::position(Key.text);
  if constexpr (position < 0) {
    detail::report(UnknownField<ShownKey<Key>>{});
    return 0;
  } else {
    return (boost::hana::at_c<std::size_t{position}>(whole.fields).data);
  }
}

template <class T>
using FieldsOf = decltype(detail::fields_of(std::declval<const T&>()));

}  // namespace detail

/// What `record` returns, or a struct that Boost.Hana can walk.
template <class T>
concept AnyRecord = requires(const std::remove_cvref_t<T>& whole) { detail::fields_of(whole); };

/// Keeps feeds as one value. It copies or moves each array, so nothing dangles; a `std::span` stays
/// a span.
///
///     return record(feed<"image">(std::move(images)), feed<"label">(labels));
template <auto... Keys, class... Data>
// NOLINTNEXTLINE(performance-unnecessary-value-param): arrays are moved out of them.
auto record(detail::Feed<Keys, Data>... feeds) {
  return detail::record_of(detail::Feed<Keys, decltype(detail::owned(std::declval<Data>()))>{
      detail::owned(std::forward<Data>(feeds.data))}...);
}

/// A field of what `record` returns, or a value of the step that a hook is shown.
template <Name Key, class... Feeds>
decltype(auto) get(const detail::Record<Feeds...>& whole) {
  return detail::field_named<Key>(whole);
}
template <Name Key, class... Feeds>
decltype(auto) get(detail::Record<Feeds...>& whole) {
  return detail::field_named<Key>(whole);
}

}  // namespace tenon
