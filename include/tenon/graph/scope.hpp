// Names, and the scopes that prefix them.
#pragma once

#include <tenon/graph/recorder.hpp>

namespace tenon {

/// The name of a new tensor, layer or scope: "fc", or {"block", 3} for "block3".
class Label {
 public:
  constexpr Label(const char* name, detail::Caller caller = {}) : name_(name), site_(caller) {}
  constexpr Label(const char* name, std::integral auto index, detail::Caller caller = {})
      : name_(name), index_(static_cast<detail::Index>(index)), indexed_(true), site_(caller) {}

  constexpr detail::Text text() const {
    detail::Text whole;
    append_to(whole);
    return whole;
  }
  constexpr void append_to(detail::Text& text) const {
    text << name_;
    if (indexed_) text << index_;
  }
  constexpr detail::Site site() const { return site_; }
  constexpr bool is_shared() const { return shared_; }

  constexpr bool is_frozen() const { return frozen_; }

  friend constexpr Label shared(Label label);
  friend constexpr Label frozen(Label label);

 private:
  const char* name_;
  detail::Index index_ = 0;
  bool indexed_ = false;
  bool shared_ = false;
  bool frozen_ = false;
  detail::Site site_;
};

/// Lets a name be used again. The second use means the variables of the first.
constexpr Label shared(Label label) {
  label.shared_ = true;
  return label;
}

/// The parameters under this name get no gradient from this use, so it doesn't train them.
constexpr Label frozen(Label label) {
  label.frozen_ = true;
  return label;
}

/// While it lives, new names start with its label and a dot. It may also fix the mode.
class Scope {
 public:
  constexpr Scope(detail::Recorder& graph, const Label& label, Mode mode = Mode::automatic)
      : graph_(&graph),
        length_(graph.scope.size),
        outer_(graph.scope_id),
        sharing_(graph.sharing),
        freezing_(graph.freezing),
        mode_(graph.mode) {
    label.append_to(graph.scope);
    if (graph.scope.size > length_) {
      graph.scope.text[graph.scope.size] = '\0';
      graph.enter_scope(graph.scope.text + length_);
      graph.scope << '.';
    }
    graph.scope.text[graph.scope.size] = '\0';
    if (label.is_shared()) graph.sharing = true;
    if (label.is_frozen()) graph.freezing = true;
    if (mode != Mode::automatic) graph.mode = mode;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  constexpr ~Scope() {
    graph_->scope.size = length_;
    graph_->scope.text[length_] = '\0';
    graph_->scope_id = outer_;
    graph_->sharing = sharing_;
    graph_->freezing = freezing_;
    graph_->mode = mode_;
  }

 private:
  detail::Recorder* graph_;
  int length_;
  int outer_;
  bool sharing_;
  bool freezing_;
  Mode mode_;
};

}  // namespace tenon
