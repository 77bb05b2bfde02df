#include "backends/modules/shared_library.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>

namespace faltung::detail {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_) {
      name_ = name;
      problem_.clear();
      return;
    }
    const char* const reason = dlerror();
    problem_ += (problem_.empty() ? "" : "; ") + (reason ? reason : name);
  }
}

void* SharedLibrary::find(const char* name) const { return handle_ ? dlsym(handle_, name) : nullptr; }

std::string SharedLibrary::file_of(const char* symbol) const {
  Dl_info info{};
  char path[PATH_MAX];
  return dladdr(find(symbol), &info) && info.dli_fname && realpath(info.dli_fname, path) ? path : name_;
}

std::string SharedLibrary::fingerprint_of(const char* symbol) const {
  const std::string path = file_of(symbol);
  struct stat status {};
  return path.substr(path.rfind('/') + 1) + ' ' +
         (stat(path.c_str(), &status) == 0 ? std::to_string(status.st_size) : "");
}

}  // namespace faltung::detail
