// The tests here exchange files with Python's own packages, through the scripts beside them.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace support {

/// Whether `python SCRIPT COMMAND FOLDER` succeeds.
inline bool python(const std::string& script, const std::string& command,
                   const std::filesystem::path& folder) {
  const std::filesystem::path here = std::filesystem::path(TENON_REFERENCE_FOLDER) / "../interop";
  const std::string line = "\"$TENON_PYTHON\" -B '" + (here / script).string() + "' " + command +
                           " '" + folder.string() + "'";
  return std::system(line.c_str()) == 0;
}

}  // namespace support
