#include "backends/modules/rtc.hpp"

#include <algorithm>
#include <cstdlib>

namespace faltung::detail {
namespace {

std::string_view option_name(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  return option.substr(0, option.find('='));
}

std::vector<std::string> candidates(const std::vector<std::string>& usual) {
  const char* const chosen = std::getenv("FALTUNG_RTC_LIBRARY");
  return chosen && *chosen ? std::vector<std::string>{chosen} : usual;
}

}  // namespace

RuntimeCompiler::RuntimeCompiler(std::string title, const std::vector<std::string>& library_names, std::string prefix,
                                 const std::string& binary)
    : title_(std::move(title)), prefix_(std::move(prefix)), library_(candidates(library_names)) {
  const auto load = [&](auto& function, const std::string& name) {
    library_.require(function, (prefix_ + name).c_str());
  };
  int (*get_version)(int*, int*) = nullptr;
  load(get_version, "Version");
  load(error_string_, "GetErrorString");
  load(create_, "CreateProgram");
  load(destroy_, "DestroyProgram");
  load(compile_, "CompileProgram");
  load(log_size_, "GetProgramLogSize");
  load(log_, "GetProgramLog");
  load(binary_size_, "Get" + binary + "Size");
  load(binary_, "Get" + binary);
  if (!library_.problem().empty()) return;

  int major = 0, minor = 0;
  get_version(&major, &minor);
  version_ = major * 100 + minor;
  info_.version = title_ + ' ' + std::to_string(major) + '.' + std::to_string(minor);
  info_.fingerprint = info_.version + ' ' + library_.fingerprint_of((prefix_ + "Version").c_str());
}

const vendor::CompilerInfo& RuntimeCompiler::info() const {
  if (!library_.problem().empty())
    throw Error(ErrorCode::unsupported, title_ + " cannot be loaded: " + library_.problem());
  return info_;
}

std::string RuntimeCompiler::folder() const {
  const std::string file = library_.file_of((prefix_ + "Version").c_str());
  return file.substr(0, file.rfind('/') + 1);
}

std::string RuntimeCompiler::describe(const char* call, int result) const {
  const char* const name = error_string_(result);
  return prefix_ + call + " failed: " + (name ? name : "error " + std::to_string(result));
}

void RuntimeCompiler::check(const char* call, int result) const {
  if (result != 0) throw Error(ErrorCode::compilation, describe(call, result));
  fault_point((prefix_ + call).c_str());
}

Compiled RuntimeCompiler::compile(const Source& source, const std::string& text,
                                  const std::vector<std::string>& defaults) const {
  info();
  std::vector<const char*> header_names, header_texts, options;
  for (const auto& [name, header] : source.headers) {
    header_names.push_back(name.c_str());
    header_texts.push_back(header.c_str());
  }
  for (const std::string& option : defaults) {
    const auto overrides = [&](const std::string& own) { return option_name(own) == option_name(option); };
    if (std::none_of(source.options.begin(), source.options.end(), overrides)) options.push_back(option.c_str());
  }
  for (const std::string& option : source.options) options.push_back(option.c_str());

  struct Owner {
    ~Owner() {
      if (program) destroy(&program);
    }
    int (*destroy)(Program*);
    Program program = nullptr;
  } owner{destroy_};
  const std::string name = source.name.empty() ? "source" : source.name;
  check("CreateProgram", create_(&owner.program, text.c_str(), name.c_str(), static_cast<int>(header_names.size()),
                                 header_texts.data(), header_names.data()));
  const int outcome = compile_(owner.program, static_cast<int>(options.size()), options.data());

  Compiled result;
  std::size_t size = 0;
  check("GetProgramLogSize", log_size_(owner.program, &size));
  result.log.resize(size + 1);
  if (size > 0) check("GetProgramLog", log_(owner.program, result.log.data()));
  result.log.resize(std::min(result.log.find('\0'), size));
  if (outcome != 0)
    throw Error(ErrorCode::compilation, describe("CompileProgram", outcome) + " for " + name + '\n' + result.log);

  check("GetBinarySize", binary_size_(owner.program, &size));
  if (size == 0) {
    throw Error(ErrorCode::compilation,
                title_ + " made no machine code for " + name + "; is the architecture a real one?\n" + result.log);
  }
  result.binary.resize(size);
  check("GetBinary", binary_(owner.program, reinterpret_cast<char*>(result.binary.data())));
  return result;
}

}  // namespace faltung::detail
