// Reads the text files of the benchmarks and the tools, as any editor or spreadsheet saves them.
#pragma once

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

/// The lines of a UTF-8 file, without its byte order mark and without blanks at their ends. LF, CRLF or CR ends one.
inline std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string text; std::getline(file, text);) {
    if (text.find('\0') != std::string::npos)
      throw std::runtime_error(path + ": is not text in UTF-8; save it as that");
    if (lines.empty() && text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::istringstream parts(text.ends_with('\r') ? text : text + '\r');
    for (std::string line; std::getline(parts, line, '\r');)
      lines.push_back(line.erase(line.find_last_not_of(" \t") + 1));
  }
  if (!file.eof()) throw std::runtime_error(path + ": cannot be read");
  return lines;
}

}  // namespace bench
