#pragma once

#include <cstdio>
#include <tenon/io/byte_source.hpp>
#include <tenon/io/crc32c.hpp>
#include <tenon/io/folders.hpp>
#include <tenon/train/training.hpp>

namespace tenon {
namespace detail {

/// A spreadsheet shows it as this text, and never runs it as a formula.
inline std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : join("\"", cell, "\"");
}

}  // namespace detail

/// Writes a row of all figures after each epoch, and each evaluation within one. A resumed run
/// drops the rows that came after its checkpoint. A file that it can't continue is kept as NAME.1.
class CsvLog {
 public:
  explicit CsvLog(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}

  /// For a hand-written loop. Every row must have the first one's names.
  void write(std::int64_t epoch, std::int64_t step, const Figures& figures) {
    std::string header = "epoch,step";
    std::string row = detail::join(epoch, ",", step);
    for (const Figure& figure : figures) {
      header += detail::join(",", detail::csv_text(figure.name));
      row += detail::join(",", detail::exact_text(figure.value));
    }
    // Other columns than a resumed run had need a new file.
    if (!file_ || header != written_.header) {
      if (has_row_) {
        reject("a row has the columns ", header, ", not ", written_.header,
               "; a hook announces its figures in begin");
      }
      open(header);
    }
    append(row + "\n");
    has_row_ = true;
  }

  void begin(TrainingStatus& status) {
    if (!detail::is_writing_rank(status)) return;
    has_row_ = false;
    if (!status.resumed()) written_ = {};
    open(written_.header);  // A path that can't be written shows now.
  }
  void after_figures(TrainingStatus& status) {
    if (detail::is_writing_rank(status)) write(status.epoch(), status.step(), status.figures());
  }

  void persist(SavedState& saved) {
    saved.keep("csv_log.header", written_.header);
    saved.keep("csv_log.length", written_.length);
    saved.keep("csv_log.checksum", written_.checksum);
  }

 private:
  struct Written {
    std::string header;
    std::uint64_t length = 0;
    std::uint32_t checksum = 0;
  };

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    detail::fail("cannot write '", path_.string(), "': ", cause...);
  }

  void open(const std::string& header) {
    detail::make_folders(detail::folder_of(path_));
    bool continues = false;
    if (std::error_code none; std::filesystem::exists(path_, none)) {
      if (!std::filesystem::is_regular_file(path_, none)) reject("it is not a regular file");
      const detail::ByteSource old(path_);
      continues =
          written_.length > 0 && header == written_.header && old.size() >= written_.length &&
          detail::crc32c(detail::bytes_of(old.read_text(0, written_.length))) == written_.checksum;
      if (!continues && old.size() > 0 &&
          std::rename(path_.c_str(), detail::unused_name(path_).c_str()) != 0) {
        reject(detail::system_cause());
      }
    }
    if (!continues) written_ = {header};
    detail::Descriptor opened(path_, O_WRONLY | O_CREAT);
    if (!opened || ::ftruncate(opened.number(), static_cast<off_t>(written_.length)) != 0)
      reject(detail::system_cause());
    file_ = std::move(opened);
  }

  void append(std::string text) {
    if (written_.length == 0) text = detail::join(written_.header, "\n", text);
    if (!file_.write_at(written_.length, detail::bytes_of(text))) reject(detail::system_cause());
    written_.length += text.size();
    written_.checksum = detail::crc32c(detail::bytes_of(text), written_.checksum);
  }

  std::filesystem::path path_;
  detail::Descriptor file_;
  Written written_;
  bool has_row_ = false;  // since it began
};

}  // namespace tenon
