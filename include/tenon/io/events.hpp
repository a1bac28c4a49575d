// Writes scalars, histograms, images and text for TensorBoard.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <tenon/io/event_histogram.hpp>
#include <tenon/io/event_image.hpp>
#include <tenon/io/event_tags.hpp>
#include <tenon/runtime/port.hpp>

namespace tenon {
namespace detail {

template <class V>
concept HostNumbers = HostArray<V> && Number<HostElement<V>>;

template <class V>
concept HostPicture = XExpression<V> && (std::same_as<HostElement<V>, std::uint8_t> ||
                                         std::floating_point<HostElement<V>>);

/// The elements as `T` in row-major order: where they are if they can be, or else in `copy`.
template <Element T, HostNumbers V>
std::span<const T> contiguous_as(const V& array, std::vector<T>& copy) {
  const Port port = source_port<T>(0, array);
  if (std::same_as<HostElement<V>, T> && port.data != nullptr)
    return {static_cast<const T*>(port.data), host_size(array)};
  copy.resize(host_size(array));
  port.transfer(port.object, copy.data());
  return copy;
}

}  // namespace detail

/// Logs one run, to a new file in its folder. Use it from one thread at a time.
///
/// Events are written by the first call that comes two seconds after the last write, by `flush` and
/// by the destructor. A write that fails throws an Error, except in the destructor; the events are
/// kept for the next one.
class EventWriter {
 public:
  explicit EventWriter(const std::filesystem::path& folder)
      : file_(std::make_unique<detail::EventFile>(folder)) {
    add_event(0, detail::tensorboard::event::file_version, "brain.Event:2");
    flush();
  }

  const std::filesystem::path& path() const { return file().path(); }

  /// TensorBoard keeps a float of it.
  void scalar(std::string_view tag, double value, std::int64_t step) {
    add_value(step, tagged(tag, "scalars")
                        .float32(detail::tensorboard::summary_value::simple_value,
                                 static_cast<float>(value)));
  }

  /// NaN and infinities are not counted.
  template <detail::HostNumbers V>
  void histogram(std::string_view tag, const V& values, std::int64_t step) {
    std::vector<std::conditional_t<std::same_as<detail::HostElement<V>, float>, float, double>>
        copy;
    add_histogram(tag, detail::encode_histogram(detail::contiguous_as(values, copy)), step);
  }

  /// `picture` is [H, W], [C, H, W] or [N, C, H, W] with 1, 3 or 4 channels. It holds uint8, or
  /// floating-point numbers that are clamped to [0, 1].
  template <detail::HostPicture V>
  void image(std::string_view tag, const V& picture, std::int64_t step,
             const ImageOptions& options = {}) {
    const std::vector<std::size_t> shape(picture.shape().begin(), picture.shape().end());
    const detail::PictureGrid grid(tag, shape, options);
    std::vector<std::conditional_t<std::integral<detail::HostElement<V>>, std::uint8_t, float>>
        copy;
    add_image(tag, grid.encode(detail::contiguous_as(picture, copy)), step);
  }

  /// TensorBoard shows it as Markdown. Bytes that aren't UTF-8 become U+FFFD.
  void text(std::string_view tag, std::string_view markdown, std::int64_t step) {
    namespace board = detail::tensorboard;
    const auto plugin = Message().text(board::plugin_data::plugin_name, "text");
    const auto tensor = Message()
                            .integer(board::tensor::dtype, board::data_type::string)
                            .message(board::tensor::shape, {})
                            .text(board::tensor::string_val, markdown);
    add_value(step, tagged(tag, "text")
                        .message(board::summary_value::metadata,
                                 Message().message(board::summary_metadata::plugin_data, plugin))
                        .message(board::summary_value::tensor, tensor));
  }

  /// Takes an encoded GraphDef. `write_graph` makes one of a model.
  void graph(std::string_view graph_def) {
    // The step is negative so that `discard_from(0)` spares it. It rises with time, since the
    // Python loader shows the first of two graphs that have one step.
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    add_event(std::numeric_limits<std::int64_t>::min() + now.count(),
              detail::tensorboard::event::graph_def, graph_def);
  }

  /// Makes TensorBoard drop what has been logged to this folder so far at `step` or later. It reads
  /// the folder's event files, and changes none of the earlier ones.
  void discard_from(std::int64_t step) {
    namespace board = detail::tensorboard;
    flush();
    // The default data server ignores session logs, but cuts a series back when one of its steps
    // comes again. This kind of value has that effect, and no loader shows it.
    for (const std::string& tag : detail::event_tags_from(step, path())) {
      add_value(step, Message()
                          .text(board::summary_value::tag, tag)
                          .bytes(board::summary_value::obsolete_histogram, ""));
    }
    // The Python loader takes a folder's first START for the start of training, and drops nothing.
    const auto start = Message().integer(board::session_log::status, board::session_log::start);
    add_event(step, board::event::session_log, start.encoded());
    add_event(step, board::event::session_log, start.encoded());
    flush();
  }

  /// Hands all events to the operating system, so they survive the end of this process.
  void flush() { file().flush(); }

 private:
  using Message = detail::ProtoMessage;

  detail::EventFile& file() const {
    if (!file_) detail::fail("this EventWriter has been moved from");
    return *file_;
  }

  /// Starts a Summary.Value. TensorBoard would lose values of a second kind under one tag.
  Message tagged(std::string_view tag, std::string_view kind) {
    if (tag.empty()) detail::fail("a tag for TensorBoard can't be empty");
    auto known = kinds_.find(tag);
    if (known == kinds_.end()) known = kinds_.emplace(tag, kind).first;
    if (known->second != kind)
      detail::fail("the tag '", tag, "' holds ", known->second, ", so it can't take ", kind);
    return Message().text(detail::tensorboard::summary_value::tag, tag);
  }

  void add_histogram(std::string_view tag, const Message& counts, std::int64_t step) {
    add_value(step,
              tagged(tag, "histograms").message(detail::tensorboard::summary_value::histo, counts));
  }

  void add_image(std::string_view tag, const Message& png, std::int64_t step) {
    add_value(step, tagged(tag, "images").message(detail::tensorboard::summary_value::image, png));
  }

  void add_value(std::int64_t step, const Message& value) {
    add_event(step, detail::tensorboard::event::summary,
              Message().message(detail::tensorboard::summary::value, value).encoded());
  }

  void add_event(std::int64_t step, unsigned field, std::string_view contents) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    file().append(Message()
                      .float64(detail::tensorboard::event::wall_time, now.count())
                      .integer(detail::tensorboard::event::step, step)
                      .bytes(field, contents)
                      .encoded());
  }

  std::unique_ptr<detail::EventFile> file_;
  std::map<std::string, std::string_view, std::less<>> kinds_;  // by tag
};

}  // namespace tenon
