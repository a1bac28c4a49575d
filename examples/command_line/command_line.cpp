#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>

namespace examples {

Flag Flag::within(int least, int most) const {
  return Flag(option_->check(CLI::Range(least, most)));
}
Flag Flag::within(double least, double most) const {
  const auto refuse_nan = [](const std::string& text) -> std::string {  // CLI11's range takes it.
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
  };
  return Flag(option_->check(CLI::Range(least, most))->check(refuse_nan));
}
Flag Flag::among(const std::vector<std::string>& choices) const {
  return Flag(option_->check(CLI::IsMember(choices)));
}
Flag Flag::existing_file() const { return Flag(option_->check(CLI::ExistingFile)); }
Flag Flag::existing_folder() const { return Flag(option_->check(CLI::ExistingDirectory)); }
Flag Flag::required() const { return Flag(option_->required()); }
Flag Flag::needs(Flag other) const { return Flag(option_->needs(other.option_)); }
Flag Flag::excludes(Flag other) const { return Flag(option_->excludes(other.option_)); }
Flag Flag::comma_separated() const { return Flag(option_->delimiter(',')); }
Flag Flag::as_typed() const {
  return Flag(option_->expected(1, 1'000'000)->allow_extra_args(false));
}
Flag Flag::without_default() const { return Flag(option_->default_str("")); }
Flag Flag::describe(const std::string& help) const { return Flag(option_->description(help)); }
bool Flag::is_given() const { return option_->count() > 0; }

CommandLine::CommandLine(const std::string& description)
    : app_(std::make_unique<CLI::App>(description)) {
  app_->option_defaults()->always_capture_default();
}

CommandLine::~CommandLine() = default;

Flag CommandLine::add(const std::string& name, Setting setting, const std::string& help) {
  return Flag(
      std::visit([&](auto* value) { return app_->add_option(name, *value, help); }, setting));
}

void CommandLine::add_switch(const std::string& name, bool* is_on, const std::string& help) {
  app_->add_flag(name, *is_on, help);
}

void CommandLine::remove(const std::string& name) { app_->remove_option(app_->get_option(name)); }

Flag CommandLine::operator[](const std::string& name) const { return Flag(app_->get_option(name)); }

std::optional<int> CommandLine::parse(int argc, char** argv) try {
  app_->parse(argc, argv);
  return std::nullopt;
} catch (const CLI::ParseError& error) {
  return app_->exit(error);
}

}  // namespace examples
