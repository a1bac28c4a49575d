// The examples' flags. CLI11 reads them, but takes a compiler ten seconds, so only command_line.cpp
// includes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace examples {

/// A handle, which lasts as long as its CommandLine.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag within(int least, int most) const;
  Flag within(double least, double most) const;
  Flag among(const std::vector<std::string>& choices) const;
  Flag existing_file() const;
  Flag existing_folder() const;
  Flag required() const;
  Flag needs(Flag other) const;
  Flag excludes(Flag other) const;
  Flag comma_separated() const;
  /// For a list of texts. CLI11 would take one such as "[a, b]" for two.
  Flag as_typed() const;
  Flag without_default() const;
  Flag describe(const std::string& help) const;

  bool is_given() const;

 private:
  CLI::Option* option_;
};

class CommandLine {
 public:
  using Setting =
      std::variant<int*, unsigned*, std::int64_t*, std::uint64_t*, float*, double*, std::string*,
                   std::filesystem::path*, std::optional<double>*, std::vector<int>*,
                   std::vector<std::string>*, std::pair<std::size_t, std::size_t>*>;

  explicit CommandLine(const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// The setting's present value is the default, which `--help` shows.
  Flag add(const std::string& name, Setting setting, const std::string& help);
  void add_switch(const std::string& name, bool* is_on, const std::string& help);
  void remove(const std::string& name);
  Flag operator[](const std::string& name) const;

  /// After `--help` or a mistake, which it prints, it gives the status to exit with.
  [[nodiscard]] std::optional<int> parse(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace examples
