// Declares steps, and runs them.
#pragma once

#include <tenon/pipeline/arguments.hpp>

namespace tenon {

/// The runner can't see a step's code, so raise the version when that changes the result.
struct StepName {
  StepName(std::string text, int number = 1) : name(std::move(text)), version(number) {}
  StepName(const char* text, int number = 1) : name(text), version(number) {}

  std::string name;
  int version;
};

/// Steps whose results are kept on disk, and made again only when their inputs have changed.
///
///     Pipeline pipeline("work");
///     auto rows = pipeline.step("ingest", read_rows, "ratings.csv");
///     auto model = pipeline.step("train", train, rows, Settings{.epochs = 3});
///     pipeline.run();
class Pipeline {
 public:
  /// The folder keeps the artifacts. It is made by the first run.
  explicit Pipeline(const std::filesystem::path& folder, PipelineOptions options = {})
      : options_(std::move(options)) {
    if (folder.empty()) detail::fail("a pipeline needs a folder");
    root_ = std::filesystem::absolute(folder).lexically_normal();
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  Pipeline(Pipeline&&) = default;
  Pipeline& operator=(Pipeline&&) = default;
  ~Pipeline() = default;

  /// Declares a call of `function`, and runs nothing. An argument is another step's Artifact, a
  /// vector of those, or a setting. A path among the settings stands for what lies there.
  template <class Function, class... Given>
  auto step(const StepName& name, Function function, Given... arguments) {
    namespace steps = detail::steps;
    if constexpr (steps::StepFunction<Function>) {
      using Signature = steps::SignatureOf<Function>;
      constexpr typename Signature::Parameters parameters;
      using Wrong =
          typename decltype(steps::argument_mistake(parameters, steps::Types<Given...>{}))::type;
      const std::shared_ptr<steps::Step> made =
          std::make_shared<steps::Step>(steps::Step{name.name});
      if constexpr (std::same_as<Wrong, detail::Fine>) {
        define(*made, name.version, function, parameters, std::move(arguments)...);
      } else {
        detail::report(Wrong{});
      }
      add(made);
      return Artifact<typename Signature::Result>(made);
    } else {
      detail::report(steps::NotAStepFunction<Function>{});
      return Artifact<int>(nullptr);
    }
  }

  /// Brings these artifacts, or else all, up to date. It reports each step that they need, in
  /// order.
  template <class... T>
  std::vector<StepReport> run(const Artifact<T>&... wanted) {
    detail::steps::Runner runner(root_, options_);
    (check_own(wanted.step_), ...);
    for (const auto& each : sizeof...(T) == 0 ? steps_ : Steps{wanted.step_...})
      runner.update(*each);
    return runner.reports();
  }

  /// The value that the latest `run` left.
  template <class T>
  [[nodiscard]] T get(const Artifact<T>& artifact) const {
    check_own(artifact.step_);
    if (artifact.step_->digest.empty())
      detail::fail("step '", artifact.step_->name, "' has no artifact yet; call run first");
    return artifact.read();
  }

 private:
  using Steps = std::vector<std::shared_ptr<detail::steps::Step>>;

  template <class Function, class... Parameter, class... Given>
  static void define(detail::steps::Step& step, int version, Function function,
                     detail::steps::Types<Parameter...>, Given... given) {
    namespace steps = detail::steps;
    using Signature = steps::SignatureOf<Function>;
    using Arguments = std::tuple<steps::Argument<Parameter, Given>...>;
    const auto arguments =
        std::make_shared<const Arguments>(steps::Argument<Parameter, Given>(std::move(given))...);
    std::apply([&](const auto&... each) { (each.link(step), ...); }, *arguments);
    step.describe = [arguments, version](steps::Output& output) {
      steps::encode(output,
                    detail::join(version, " ", steps::Codec<typename Signature::Result>::type()));
      std::apply([&](const auto&... each) { (each.describe(output), ...); }, *arguments);
    };
    step.compute = [arguments, function](const steps::Draft& draft) {
      // A lazy dataset in the result may refer to the arguments, so it is written while they live.
      const auto call = [&](const auto&... each) {
        if constexpr (Signature::takes_folder) {
          draft.write_value(function(draft.for_step(), each.get()...));
        } else {
          draft.write_value(function(each.get()...));
        }
      };
      std::apply(call, *arguments);
    };
  }

  void check_own(const std::shared_ptr<detail::steps::Step>& step) const {
    if (std::ranges::find(steps_, step) == steps_.end())
      detail::fail("the artifact of step '", step->name, "' belongs to another pipeline");
  }

  void add(const std::shared_ptr<detail::steps::Step>& step) {
    const auto is_allowed = [](char letter) {
      return detail::is_word_letter(letter) || letter == '-';
    };
    if (step->name.empty() || !std::ranges::all_of(step->name, is_allowed)) {
      detail::fail("a step's name has only letters, digits, _ and -, unlike ",
                   detail::in_quotes(step->name));
    }
    for (const auto& other : steps_) {
      if (other->name == step->name) detail::fail("there is a step '", step->name, "' already");
    }
    for (const auto& input : step->inputs) check_own(input);
    steps_.push_back(step);
  }

  std::filesystem::path root_;
  PipelineOptions options_;
  Steps steps_;
};

}  // namespace tenon
