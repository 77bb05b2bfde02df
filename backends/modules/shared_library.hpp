#pragma once

#include <string>
#include <vector>

#include <faltung/runtime/linkage.hpp>

namespace faltung::detail {

/// A vendor's library, loaded at run time and never unloaded.
class FALTUNG_API SharedLibrary {
 public:
  /// Loads the first of `names` that loads. A name without a slash is looked for as the dynamic linker does.
  explicit SharedLibrary(const std::vector<std::string>& names);

  /// Empty if the library was loaded and had all required functions; otherwise why not.
  const std::string& problem() const { return problem_; }

  /// Sets `function` to the symbol, or to null.
  template <class Function>
  void optional(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

  /// The same, but a missing symbol is a problem.
  template <class Function>
  void require(Function*& function, const char* name) {
    optional(function, name);
    if (!function && problem_.empty()) problem_ = name_ + " has no " + name + ": it is too old";
  }

  /// The file that holds `symbol`, with links resolved.
  std::string file_of(const char* symbol) const;

  /// Its name and size, which tell apart builds that report one version.
  std::string fingerprint_of(const char* symbol) const;

 private:
  void* find(const char* name) const;

  void* handle_ = nullptr;
  std::string name_;
  std::string problem_;
};

}  // namespace faltung::detail

/// The name of a symbol after a vendor's header has renamed it, as cuda.h does cuMemAlloc to cuMemAlloc_v2.
#define FALTUNG_SYMBOL_NAME(symbol) FALTUNG_QUOTE(symbol)
#define FALTUNG_QUOTE(text) #text
