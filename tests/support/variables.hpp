#pragma once

#include <string>
#include <tenon/runtime/model.hpp>

namespace support {

/// Every variable's name and bits, so that two models can be compared exactly.
template <class M>
std::string bits_of(const M& model) {
  std::string all;
  for (const tenon::VariableInfo& variable : model.variables()) {
    all += variable.name;
    tenon::detail::with_element(variable.element, [&]<class T>(T) {
      const auto values = model.template read<T>(variable.name);
      all.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
    });
  }
  return all;
}

}  // namespace support
