// Decides which tensor of a file each variable gets, and refuses a file that doesn't fit the model.
#pragma once

#include <ostream>
#include <tenon/core/name.hpp>
#include <tenon/io/checkpoint_format.hpp>
#include <tenon/io/stored_variable.hpp>

namespace tenon {

struct LoadOptions {
  /// Only parameters and state. Optimizers and random numbers stay as they are in the model.
  bool weights_only = false;
  /// Variables that the file lacks keep their values.
  bool allow_missing = false;
  /// Tensors that the model lacks are passed over.
  bool allow_extra = false;
  /// Whole names of scopes or variables: "head" is head.weight, but not header.weight.
  std::vector<std::string> only{};
  std::vector<std::string> except{};
  /// The model's name for a tensor of the file, or "" to pass it over.
  std::function<std::string(const std::string&)> rename{};
};

struct LoadReport {
  std::vector<std::string> loaded;
  /// These keep the values that they had.
  std::vector<std::string> skipped_variables;
  /// By their names in the file.
  std::vector<std::string> skipped_tensors;
  Metadata metadata;
};

namespace detail {

/// "'a', 'b' and 3 more"
inline std::string name_list(const std::vector<std::string>& names, std::size_t most = 5) {
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    text += join(i == 0 ? "" : ", ", in_quotes(names[i]));
  return names.size() > most ? join(text, " and ", names.size() - most, " more") : text;
}

class Matching {
 public:
  using Tensor = CheckpointFile::Tensor;
  struct Pair {
    StoredVariable variable;  // in the tensor's shape
    const Tensor* tensor;
  };

  /// `trains` is whether the model has an optimizer.
  Matching(const CheckpointFile& file, const std::vector<StoredVariable>& variables, bool trains,
           const LoadOptions& options)
      : file_(file), options_(options) {
    name_tensors();
    for (const StoredVariable& variable : variables) {
      if (variable.role == Role::parameter) parameters_.insert(variable.name);
    }
    for (const StoredVariable& variable : variables) match(variable, trains);
    check_filters(variables);
    check_leftovers();
    // Rates and counters have the same names in unrelated models.
    if (wants_weights_ ? !gets_weights_ : pairs_.empty() && !file.tensors().empty()) {
      file.source().reject("none of its ", wants_weights_ ? "weights" : "tensors",
                           " would be loaded");
    }
  }

  const std::vector<Pair>& pairs() const { return pairs_; }
  bool uses(const Tensor& tensor) const { return used_.contains(&tensor); }

  LoadReport report() const {
    LoadReport report{{}, skipped_, {}, file_.metadata()};
    for (const Pair& pair : pairs_) report.loaded.emplace_back(pair.variable.name);
    for (const Tensor& tensor : file_.tensors()) {
      if (!uses(tensor)) report.skipped_tensors.emplace_back(tensor.name);
    }
    return report;
  }

 private:
  std::string renamed(std::string_view name) const {
    return options_.rename ? options_.rename(std::string(name)) : std::string(name);
  }

  static bool lies_in_any(std::string_view name, std::span<const std::string> scopes) {
    return std::ranges::any_of(scopes, [whole = std::string(name)](const std::string& scope) {
      return rest_of_name(whole.c_str(), scope) != nullptr;
    });
  }

  /// The parameter NAME if this is a slot, `action.NAME.slot`, and otherwise the name itself.
  std::string_view owner_of(std::string_view name) const {
    for (std::string_view inner = name.substr(0, name.rfind('.'));
         inner.find('.') != std::string_view::npos;) {
      inner.remove_prefix(inner.find('.') + 1);
      if (parameters_.contains(inner)) return inner;
    }
    return name;
  }

  /// A parameter that is left out must not get the momentum of the file's.
  bool is_chosen(std::string_view name, bool for_training) const {
    return (options_.only.empty() || lies_in_any(name, options_.only)) &&
           !lies_in_any(name, options_.except) &&
           !(for_training && lies_in_any(owner_of(name), options_.except));
  }

  void name_tensors() {
    std::map<std::string_view, const Tensor*> in_file;
    for (const Tensor& tensor : file_.tensors()) {
      in_file.emplace(tensor.name, &tensor);
      if (tensor.role == parameter_letter) parameters_.insert(tensor.name);
      const std::string name = renamed(tensor.name);
      if (name.empty() && options_.rename) continue;
      // PyTorch lists a tied weight under each of its names.
      const auto [earlier, is_new] = offered_.emplace(name, &tensor);
      if (!is_new && !file_.are_equal(*earlier->second, tensor)) {
        file_.source().reject("tensors ", in_quotes(earlier->second->name), " and ",
                              in_quotes(tensor.name), " differ, but both are renamed to ",
                              in_quotes(name));
      }
    }
    if (file_.format() != 0) return;
    // safetensors' save_model keeps one of those names, and notes the others in the metadata.
    for (const auto& [dropped, kept] : file_.metadata()) {
      const auto found = in_file.find(kept);
      if (found != in_file.end()) aliases_.emplace(renamed(dropped), found->second);
    }
  }

  const Tensor* find(std::string_view name) const {
    for (const auto* names : {&offered_, &aliases_}) {
      if (const auto found = names->find(name); found != names->end()) return found->second;
    }
    return nullptr;
  }

  void match(const StoredVariable& variable, bool trains) {
    known_.insert(variable.name);
    if (variable.role == Role::constant) {
      if (!options_.allow_extra && is_chosen(variable.name, false) &&
          offered_.contains(variable.name)) {
        file_.source().reject(
            "it has ", in_quotes(variable.name),
            ", which is a constant in the model; declare it as state, or name it in .except");
      }
      return;
    }
    const bool for_training = variable.role == Role::training;
    const bool wanted =
        is_chosen(variable.name, for_training) && !(for_training && options_.weights_only);
    wants_weights_ = wants_weights_ || (wanted && !for_training);
    if (const Tensor* tensor = wanted ? find(variable.name) : nullptr; tensor != nullptr) {
      StoredVariable sized = variable;
      if (variable.grows && !tensor->record->shape.empty())
        sized.shape[0] = tensor->record->shape[0];
      check_fit(sized, *tensor);
      pairs_.push_back({std::move(sized), tensor});
      used_.insert(tensor);
      gets_weights_ = gets_weights_ || !for_training;
      return;
    }
    skipped_.emplace_back(variable.name);
    // With no optimizer there is nothing to resume, so weights alone are a whole model.
    if (!wanted || options_.allow_missing || (for_training && !trains && holds_weights_alone()))
      return;
    missing_.emplace_back(variable.name);
    only_training_differs_ = only_training_differs_ && for_training;
  }

  bool holds_weights_alone() const {
    return std::ranges::none_of(file_.tensors(),
                                [](const Tensor& each) { return each.role == training_letter; });
  }

  void check_fit(const StoredVariable& variable, const Tensor& tensor) const {
    const TensorRecord& record = *tensor.record;
    const auto refuse = [&](const std::string& given, const std::string& needed, const char* hint) {
      file_.source().reject("tensor ", in_quotes(tensor.name), given, ", but the model's ",
                            in_quotes(variable.name), needed, hint);
    };
    const std::optional<StoredType> type = type_named(record.dtype);
    if (!type || is_floating(*type) != is_floating(variable.element)) {
      refuse(join(" holds ", in_quotes(record.dtype)),
             join(" holds ", element_name(variable.element)), "");
    }
    if (record.shape != variable.shape) {
      refuse(join(" has the shape ", shape_text(record.shape)),
             join(" has ", shape_text(variable.shape)),
             variable.role == Role::training
                 ? "; to load the weights alone, pass {.weights_only = true}"
                 : "; to leave it out, name it in .except");
    }
  }

  void check_filters(const std::vector<StoredVariable>& variables) const {
    for (const auto* scopes : {&options_.only, &options_.except}) {
      for (const std::string& scope : *scopes) {
        const auto inside = [&](std::string_view name) { return lies_in_any(name, {&scope, 1}); };
        if (std::ranges::any_of(variables, inside, &StoredVariable::name)) continue;
        if (scopes == &options_.except &&
            std::ranges::any_of(offered_, inside, &Tensors::value_type::first)) {
          continue;
        }
        file_.source().reject(in_quotes(scope), " in ",
                              scopes == &options_.only ? ".only" : ".except",
                              " is not the whole name of a variable, or of a scope that has any");
      }
    }
  }

  void check_leftovers() {
    std::vector<std::string> extra;
    for (const auto& [name, tensor] : offered_) {
      const bool for_training = tensor->role == training_letter;
      if (options_.allow_extra || known_.contains(name) || uses(*tensor) ||
          !is_chosen(name, for_training) || (for_training && options_.weights_only)) {
        continue;
      }
      extra.emplace_back(tensor->name);
      only_training_differs_ = only_training_differs_ && for_training;
    }
    if (missing_.empty() && extra.empty()) return;
    std::string cause = missing_.empty() ? "" : join("it lacks ", name_list(missing_), "; ");
    if (!extra.empty()) cause += join("it has ", name_list(extra), ", which the model lacks; ");
    file_.source().reject(cause, only_training_differs_
                                     ? "to load the weights alone, pass {.weights_only = true}"
                                     : "see .rename, .except, .allow_missing and .allow_extra");
  }

  using Tensors = std::map<std::string, const Tensor*, std::less<>>;

  const CheckpointFile& file_;
  const LoadOptions& options_;
  Tensors offered_;  // by the model's names
  Tensors aliases_;
  std::set<std::string_view> known_;
  std::set<std::string_view> parameters_;  // of model and file
  std::set<const Tensor*> used_;
  std::vector<Pair> pairs_;
  std::vector<std::string> skipped_;
  std::vector<std::string> missing_;
  bool only_training_differs_ = true;
  bool wants_weights_ = false;
  bool gets_weights_ = false;
};

}  // namespace detail

/// "loaded 4 variables; kept 'head.weight', 'head.bias'; passed over 'fc.bias', 'fc.weight'"
inline std::ostream& operator<<(std::ostream& out, const LoadReport& report) {
  out << detail::join("loaded ", report.loaded.size(), " variables");
  if (!report.skipped_variables.empty())
    out << "; kept " << detail::name_list(report.skipped_variables);
  if (!report.skipped_tensors.empty())
    out << "; passed over " << detail::name_list(report.skipped_tensors);
  return out;
}

}  // namespace tenon
