// The rows of a table, with no regard to the struct that they go into.
#pragma once

#include <tenon/core/error.hpp>
#include <tenon/data/bad_record.hpp>
#include <tenon/data/csv/layout.hpp>
#include <tenon/data/csv/numbers.hpp>
#include <tenon/data/csv/text_file.hpp>
#include <tenon/io/utf8.hpp>

namespace tenon::detail::csv {

template <class T>
concept PlainCell = (std::is_arithmetic_v<T> && !std::same_as<T, char>) ||
                    std::same_as<T, std::string> || std::same_as<T, std::filesystem::path>;

template <class T>
concept OptionalCell =
    std::same_as<T, std::optional<typename T::value_type>> && PlainCell<typename T::value_type>;

template <class T>
concept Cell = PlainCell<T> || OptionalCell<T>;

template <class T>
inline constexpr bool is_number_cell = std::is_arithmetic_v<T>;
template <class T>
inline constexpr bool is_number_cell<std::optional<T>> = std::is_arithmetic_v<T>;

class Reader {
 public:
  /// `is_number` has an entry for each member or, if `is_uniform`, one for all columns.
  Reader(const std::filesystem::path& path, CsvOptions options, const std::vector<bool>& is_number,
         bool is_uniform)
      : options_(checked(std::move(options))),
        file_(path, options_.encoding, options_.max_inflated_bytes),
        has_more_(file_.append_to(text_, sample_bytes)),
        layout_(find_layout(is_uniform ? 0 : is_number.size())),
        numbers_(layout_.delimiter, options_.decimal),
        origin_{std::make_shared<const std::string>(path.string())} {
    consume(layout_.offset);
    observe_numbers(is_number);
  }

  const Origin& origin() const { return origin_; }
  std::size_t members() const { return layout_.columns.size(); }

  /// False at the end. After a BadRecord it goes on with the next row.
  bool next_row() {
    while (scan_row()) {
      if (std::ranges::all_of(fields_, is_blank) || repeats_header()) continue;
      std::size_t count = fields_.size();
      while (count > layout_.fields && is_blank(fields_[count - 1])) --count;
      if (count == layout_.fields) return true;
      origin_.reject("the row has ", count, count == 1 ? " field" : " fields", ", but the ",
                     options_.header ? "header" : "table", " has ", layout_.fields);
    }
    return false;
  }

  template <Cell T>
  T cell(std::size_t member) {
    const std::size_t column = layout_.columns[member];
    try {
      return convert<T>(fields_[column]);
    } catch (const Error& error) {
      origin_.reject(in_quotes(repaired_utf8(fields_[column])), " in column ",
                     options_.header ? in_quotes(layout_.header[column]) : join(column + 1), " ",
                     without_library_name(error.what()));
    }
  }

 private:
  static constexpr std::size_t sample_bytes = std::size_t{1} << 20U;
  static constexpr std::size_t block_bytes = std::size_t{1} << 16U;

  static CsvOptions checked(CsvOptions options) {
    if (options.decimal.value_or('.') != '.' && options.decimal != ',')
      fail("a table's decimal mark must be '.' or ','");
    if (std::string_view("\"\r\n").find(options.delimiter.value_or(',')) != std::string_view::npos)
      fail("a table's delimiter can't be a quote or a line end");
    return options;
  }

  std::string_view rest() const { return std::string_view(text_).substr(at_); }

  Layout find_layout(std::size_t members) const try {
    return LayoutFinder(text_, !has_more_, options_).find(members);
  } catch (const Error& error) {
    file_.file().reject(without_library_name(error.what()));
  }

  void observe_numbers(const std::vector<bool>& is_number) {
    if (std::ranges::find(is_number, true) == is_number.end()) return;
    for (SampleRows rows(rest(), !has_more_, layout_.delimiter, options_); rows.next();) {
      if (rows.fields().size() < layout_.fields) continue;
      for (std::size_t member = 0; member < members(); ++member) {
        if (is_number[member % is_number.size()] &&
            !numbers_.observe(rows.fields()[layout_.columns[member]]))
          return;
      }
    }
  }

  void consume(std::size_t length) {
    line_ += count_line_ends(rest().substr(0, length));
    at_ += length;
  }

  /// A long row is scanned anew each time, so the text at least doubles.
  void read_more() {
    text_.erase(0, std::exchange(at_, 0));
    has_more_ = file_.append_to(text_, std::max(block_bytes, text_.size()));
  }

  /// A stray quote swallows the lines after it, so only the first line of a faulty row is dropped.
  void drop_faulty_line() {
    std::size_t length = 0;
    while ((length = line_length(rest(), !has_more_)) == std::string_view::npos) {
      at_ = text_.size() - (text_.ends_with('\r') && !rest().empty() ? 1 : 0);
      read_more();
    }
    consume(length);
  }

  bool scan_row() {
    if (std::exchange(is_at_fault_, false)) drop_faulty_line();
    origin_.line = line_;
    while (has_more_ || !rest().empty()) {
      const ScannedRow row =
          RowScanner(rest(), !has_more_, layout_.delimiter, options_).scan(fields_);
      is_at_fault_ = !row.fault.empty();
      if (is_at_fault_) origin_.reject(row.fault);
      if (row.length > 0) {
        consume(row.length);
        return true;
      }
      read_more();
    }
    return false;
  }

  /// As files that were joined end to end do. In a single column, it may well be data.
  bool repeats_header() const {
    const Fields& header = layout_.header;
    return header.size() > 1 && fields_.size() == header.size() &&
           std::equal(header.begin() + 1, header.end(), fields_.begin() + 1) &&
           folded(fields_[0]) == folded(header[0]);
  }

  template <Cell T>
  T convert(const std::string& field) {
    if constexpr (OptionalCell<T>) {
      if (is_number_cell<T> ? is_missing(field) : field.empty()) return std::nullopt;
      return convert<typename T::value_type>(field);
    } else if constexpr (std::same_as<T, bool>) {
      const std::string word = field.starts_with('-') ? field : folded(field);
      if (word == "true" || word == "yes" || word == "1") return true;
      if (word == "false" || word == "no" || word == "0") return false;
      fail("is not true, false, yes, no, 1 or 0");
    } else if constexpr (std::is_arithmetic_v<T>) {
      if (is_blank(field)) fail("is empty; if it may be, make the member a std::optional");
      return numbers_.read<T>(field);
    } else {
      if (!is_utf8(field) || field.find('\0') != std::string::npos) {
        fail(
            "isn't UTF-8 text; if the file has another encoding, pass it, as in .encoding = "
            "\"CP1252\"");
      }
      return field;
    }
  }

  static bool is_missing(std::string_view field) {
    const std::string word = folded(field);
    return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "nan" ||
           word == "null" || word == "none";
  }

  CsvOptions options_;
  TextFile file_;
  std::string text_;
  bool has_more_;
  Layout layout_;
  NumberReader numbers_;
  Origin origin_;
  std::size_t at_ = 0;
  std::int64_t line_ = 1;  // at `at_`
  bool is_at_fault_ = false;
  Fields fields_;
};

}  // namespace tenon::detail::csv
