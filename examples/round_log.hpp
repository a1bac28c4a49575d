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
  /// Goes on after the rounds that are `done`. A table that it can't continue is kept as NAME.1.
  RoundLog(const std::string& path, std::int64_t done) : path_(path) {
    std::uintmax_t kept = 0;
    if (std::filesystem::is_regular_file(path) && !std::filesystem::is_empty(path)) {
      kept = length_up_to(done);
      kept > 0 ? std::filesystem::resize_file(path, kept) : set_aside();
    }
    if (done > 0) std::fprintf(stderr, "resumed after round %ld\n", done);
    file_.open(path, std::ios::binary | std::ios::app);
    if (kept == 0) file_ << header << '\n';
    flush();
  }

  void write(std::int64_t round, std::int64_t available, const tenon::RoundReport& report,
             const tenon::Figures& validated, const tenon::Figures& tested) {
    file_ << round << ',' << available << ',' << report.completed << ',' << report.dropped.size()
          << ',' << report.rejected.size();
    for (const tenon::Figures* figures : {&report.figures, &validated, &tested})
      file_ << ',' << (*figures)["loss"] << ',' << (*figures)["accuracy"];
    file_ << '\n';
    flush();
    if (!report.rejected.empty()) {
      std::fprintf(stderr, "warning: in round %ld, %zu clients diverged\n", round,
                   report.rejected.size());
    }
    if (round % 10 != 0) return;
    std::fprintf(stderr, "round %ld available=%ld train_loss=%.4f validation_accuracy=%.4f\n",
                 round, available, report.figures["loss"], validated["accuracy"]);
  }

 private:
  static constexpr const char* header =
      "round,available_clients,completed_clients,dropped_clients,rejected_clients,train_loss,"
      "train_accuracy,validation_loss,validation_accuracy,test_loss,test_accuracy";

  /// In bytes, or 0 if the file has no whole row of that round under this header.
  std::uintmax_t length_up_to(std::int64_t round) const {
    std::ifstream old(path_, std::ios::binary);
    std::string line;
    if (!std::getline(old, line) || line != header) return 0;
    while (std::getline(old, line) && !old.eof()) {
      if (line.starts_with(std::to_string(round) + ","))
        return static_cast<std::uintmax_t>(old.tellg());
    }
    return 0;
  }

  void set_aside() const {
    int number = 1;
    while (std::filesystem::exists(path_ + "." + std::to_string(number))) ++number;
    std::filesystem::rename(path_, path_ + "." + std::to_string(number));
    std::fprintf(stderr, "the old '%s' is now '%s.%d'\n", path_.c_str(), path_.c_str(), number);
  }

  void flush() {
    if (!file_.flush()) throw std::runtime_error("cannot write '" + path_ + "'");
  }

  std::string path_;
  std::ofstream file_;
};

}  // namespace examples
