// The federated example's table of rounds.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <tenon/federated.hpp>

namespace examples {

class RoundLog {
 public:
  /// Keeps the rows of the rounds that are `done`. A file that it didn't write is left alone.
  RoundLog(const std::string& path, std::int64_t done) : path_(path) {
    std::ifstream old(path, std::ios::binary);
    std::string line;
    const bool has_header = static_cast<bool>(std::getline(old, line));
    if (has_header && line != header)
      throw std::runtime_error("'" + path + "' is another table; give another --csv");
    if (has_header) {
      std::uintmax_t kept = line.size() + 1;
      while (std::getline(old, line) && !old.eof() &&
             std::strtoll(line.c_str(), nullptr, 10) <= done)
        kept += line.size() + 1;
      std::filesystem::resize_file(path, kept);
    }
    if (done > 0) std::fprintf(stderr, "resumed after round %ld\n", done);
    file_.open(path, std::ios::binary | std::ios::app);
    if (!has_header) file_ << header << '\n';
    flush();
  }

  void write(std::int64_t round, std::int64_t available, const tenon::RoundReport& report,
             const tenon::Figures& validated, const tenon::Figures& tested) {
    file_ << round << ',' << available << ',' << report.completed;
    for (const tenon::Figures* figures : {&report.figures, &validated, &tested})
      file_ << ',' << (*figures)["loss"] << ',' << (*figures)["accuracy"];
    file_ << '\n';
    flush();
    if (round % 10 != 0) return;
    std::fprintf(stderr, "round %ld available=%ld train_loss=%.4f validation_accuracy=%.4f\n",
                 round, available, report.figures["loss"], validated["accuracy"]);
  }

 private:
  static constexpr const char* header =
      "round,available_clients,completed_clients,train_loss,train_accuracy,validation_loss,"
      "validation_accuracy,test_loss,test_accuracy";

  void flush() {
    if (!file_.flush()) throw std::runtime_error("cannot write '" + path_ + "'");
  }

  std::string path_;
  std::ofstream file_;
};

}  // namespace examples
