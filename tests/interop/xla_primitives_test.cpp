// The graphs that every device is compared on, exported and run by XLA. Their census shows that
// they hold each primitive.
#include <conformance/suite.hpp>
#include <cstring>
#include <interop/xla.hpp>
#include <memory>
#include <string>
#include <vector>

using namespace conformance;

namespace {

using Oracle = support::PlainDevice<Cpu::epilogues>;
using State = detail::State<Oracle>;

class XlaRunner final : public Runner {
 public:
  using Export = StableHlo (*)(const State&, detail::Span<detail::Port>, std::vector<int>);

  XlaRunner(const detail::Tables& tables, Export exporter)
      : state_(tables, {.seed = 7}, {}), export_(exporter) {}

  void run(detail::Span<detail::Port> ports, const detail::Watcher&) override {
    const Results asked(state_.tables());
    const StableHlo program = export_(state_, ports, {asked.entries, asked.entries + asked.count});
    const auto data_of = [&](const VariableInfo& tensor) {
      const auto is_it = [&](const detail::Port& port) {
        return port.shape.entry == entry_of(tensor);
      };
      return static_cast<char*>(std::find_if(ports.begin(), ports.end(), is_it)->data);
    };

    std::vector<std::string> arguments;
    for (const VariableInfo& each : program.arguments) {
      auto size = static_cast<std::size_t>(detail::element_size(each.element));
      for (const std::size_t extent : each.shape) size *= extent;
      arguments.push_back(each.role == Role::input ? std::string(data_of(each), size)
                                                   : bytes_of(each).substr(0, size));
    }
    const auto [accepted, results] = support::Xla::shared().run(program, arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const VariableInfo& each = program.results[i];
      if (each.role == Role::output) {
        results[i].copy(data_of(each), results[i].size());
      } else {
        state_.write(entry_of(each),
                     bytes_of(each).replace(0, results[i].size(), results[i]).data());
      }
    }
    if (!accepted) throw Error("refused");
  }

  Elements variable(int entry) const override {
    const ElementType type = state_.tables().entries[entry].type;
    Elements values(type, state_.bytes(entry) / detail::element_size(type));
    state_.read(entry, values.data());
    return values;
  }

  bool explains_refusals() const override { return false; }

 private:
  int entry_of(const VariableInfo& tensor) const {
    return state_.tables().find(detail::space_of(tensor.role), std::string(tensor.name).c_str());
  }

  /// Carried state may have more rows than the run takes.
  std::string bytes_of(const VariableInfo& variable) {
    const int entry = entry_of(variable);
    if (state_.grows(entry)) state_.reserve_rows(entry, static_cast<Index>(variable.shape[0]));
    std::string bytes(static_cast<std::size_t>(state_.bytes(entry)), '\0');
    state_.read(entry, bytes.data());
    return bytes;
  }

  State state_;
  Export export_;
};

struct NestedLoops {
  static constexpr const char* title = "loops within loops, their gradients and their draws";

  static constexpr void define(Graph<NestedLoops>& g) {
    auto xs = input<float, steps, batch, 4>(g, "xs");
    const auto cell = [&](auto h, auto x) {
      auto halved = while_loop<5>([](auto y) { return sum(y * y) > 1; },
                                  [](auto y) { return y * 0.5F; }, h + x);
      auto rows = map<2>([](auto row) { return tanh(row * sum(row)); }, halved);
      auto noise = random_uniform<float, batch, 4>(g, "noise");
      return cond(sum(x) > 0, [&] { return rows + noise; }, [&] { return rows * h; });
    };
    auto last = fold(cell, input<float, batch, 4>(g, "first"), xs, {.recompute = true});
    output("last", last);
    output("slope", gradient(sum(last * last), xs));
  }

  static void check(Comparison& on) {
    on.dimensions({"steps", "batch"});
    on.fill("", fractions(-1, 1));
    on.allow("", {1e-4, 1e-5});
    on.compare_each({{7, 5}, {1, 1}});
  }
};

struct Search {
  static constexpr const char* title = "a beam search";

  static constexpr void define(Graph<Search>& g) {
    const auto step = [](auto state, auto token) {
      auto next = tanh(state + embedding<5, 4>("tokens", token));
      return std::pair{next, dense<5>("out", next) * 4};
    };
    Decoder decoder("decoder", step, input<float, batch, 4>(g, "first"), {.start = 1, .end = 2});
    auto beams = beam_search<3, 6>(decoder);
    output("ids", beams.ids);
    output("scores", beams.scores);
  }

  static void check(Comparison& on) {
    on.dimensions({"batch"});
    on.fill("", fractions(-2, 2));
    on.allow("scores", {1e-5, 1e-5});
    on.compare({3});
  }
};

template <Compared Net>
Comparison comparison_with_xla() {
  const auto exporter = &detail::hlo::export_run<Net, WholeRun<Net>, Oracle>;
  return {detail::tables_of<Net>, make_runner<Net, Oracle>(),
          std::make_unique<XlaRunner>(detail::tables_of<Net>, exporter)};
}

template <Compared Net>
void compare_with_xla() {
  Comparison comparison = comparison_with_xla<Net>();
  Net::check(comparison);
}

template <Compared... Net>
bool add_exports() {
  (surveys<Oracle>().push_back(&survey<Net, Oracle>), ...);
  return (add_case(&compare_with_xla<Net>, Net::title, "XLA") && ...);
}

// DeepProduct holds a device to adding in double, which XLA doesn't promise.
const bool added =
    add_exports<ExactOps, FloatFunctions, DoubleFunctions, IntegerOps, Casts, MatrixViews,
                HighRanks, ManyOperands, ReducedAxes, ReducedViews, LongReductions, ProductLayouts,
                BatchedProducts, Convolutions, Poolings, WindowViews, IndexedAxes, IndexedTypes,
                SparseUpdate, RunningSums, Ranks, Ctc, Scans, Decisions, CarriedState, NestedLoops,
                Search>();

}  // namespace

TEST_CASE("an exported CTC ignores what lies beyond an item's lengths") {
  Comparison on = comparison_with_xla<Ctc>();
  on.dimensions({"batch", "frames", "labels", "classes"});
  on.allow("float", {1e-5, 1e-4});
  on.allow("double", {1e-12, 1e-11});
  on.fill("heard", cycle({3}));
  on.fill("spelled", cycle({2}));
  for (const char* factor : {"float.factor", "double.factor"}) on.fill(factor, cycle({1}));
  for (const char* scores : {"float.scores", "double.scores"}) {
    on.fill(scores, cycle({-1, -2, -3, -1, -2, -1, -1, -3, -3, -1, -2, -1,  // heard
                           not_a_number, infinity, not_a_number, -infinity}));
  }
  for (const Fill& targets : {cycle({2, 3, 3, -1}), cycle({2, 2, 1e12L, 0})}) {
    on.fill("targets", targets);
    on.compare({1, 4, 4, 4});
  }
}

TEST_CASE("every primitive is among those that XLA is compared on") {
  surveys<Oracle>().push_back(&survey<OwnKernel, Oracle>);  // The census wants a user's kernel too.
  covers_every_primitive<Oracle>();
}
