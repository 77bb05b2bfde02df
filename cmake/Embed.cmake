# Puts files into the library as data. The assembler's .incbin copies them in, which costs no compile time.

# Compiles `code` into `target`, again whenever one of the files in ARGN changes. The object library lets the target
# belong to another folder than the rule that makes those files.
function(faltung_compile_embedding target symbol code)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "@code@" @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  add_library(${target}_${symbol} OBJECT ${source})
  faltung_set_options(${target}_${symbol})
  set_target_properties(${target}_${symbol} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF
    EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${symbol}>)
endfunction()

# Appends to `variable` the C++ that defines <label>_begin and <label>_end around the bytes of a file. A zero follows.
function(faltung_append_incbin variable label path alignment)
  string(CONFIGURE [[
asm(".pushsection .rodata\n.balign @alignment@\n"
    ".globl @label@_begin, @label@_end\n.hidden @label@_begin, @label@_end\n"
    "@label@_begin: .incbin \"@path@\"\n@label@_end: .byte 0\n.popsection");
extern "C" const char @label@_begin[], @label@_end[];
]] text @ONLY)
  set(${variable} "${${variable}}${text}" PARENT_SCOPE)
endfunction()

# faltung_embed_gpu_binary(target SOURCE file.cu SYMBOL name [OPTIONS flags...])
# Compiles kernels for the build's GPU architectures and defines std::span<const std::byte> faltung::detail::name(),
# the image of a Module. In a build without a GPU the image is empty.
function(faltung_embed_gpu_binary target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;SYMBOL" "HEADERS;OPTIONS")
  set(code "#include <cstddef>\n#include <span>\n")
  set(binary "")
  set(bytes "")
  if(FALTUNG_GPU_PLATFORM)
    cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
    set(binary ${CMAKE_CURRENT_BINARY_DIR}/embedded/${arg_SYMBOL}.bin)
    set(includes ${FALTUNG_INCLUDE_FOLDERS} ${PROJECT_SOURCE_DIR}/kernels/${FALTUNG_GPU_PLATFORM})
    list(TRANSFORM includes PREPEND -I)
    add_custom_command(
      OUTPUT ${binary}
      COMMAND ${FALTUNG_GPU_COMPILE} ${includes} ${arg_OPTIONS} -MD -MF ${binary}.d -MT ${binary} -o ${binary} ${arg_SOURCE}
      DEPENDS ${arg_SOURCE}
      DEPFILE ${binary}.d
      COMMENT "Building GPU binary ${arg_SYMBOL}"
      VERBATIM)
    # AMD's loader wants the code objects inside a bundle to start on a page.
    faltung_append_incbin(code faltung_${arg_SYMBOL} ${binary} 4096)
    set(bytes "std::as_bytes(std::span(+faltung_${arg_SYMBOL}_begin, +faltung_${arg_SYMBOL}_end))")
  endif()
  string(APPEND code "namespace faltung::detail {\nstd::span<const std::byte> ${arg_SYMBOL}() { return {${bytes}}; }\n}\n")
  faltung_compile_embedding(${target} ${arg_SYMBOL} "${code}" ${binary})
endfunction()

# faltung_embed_source(target SOURCE file SYMBOL name [HEADERS patterns...] [OPTIONS flags...])
# Defines faltung::Source faltung::detail::name() for the run-time compiler, so that an installed library needs no
# sources. Its text includes the file. Its headers are those of kernels/model, the vendor's primitives, and HEADERS.
function(faltung_embed_source target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;SYMBOL" "HEADERS;OPTIONS")
  cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
  cmake_path(RELATIVE_PATH arg_SOURCE BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE main)
  set(model ${PROJECT_SOURCE_DIR}/kernels/model)
  set(primitives ${PROJECT_SOURCE_DIR}/kernels/${FALTUNG_GPU_PLATFORM}/primitives.hpp)
  file(GLOB paths CONFIGURE_DEPENDS ${arg_SOURCE} ${arg_HEADERS} ${primitives} ${model}/divisor.hpp
       ${model}/include/faltung/detail/model/*.hpp)

  set(code "#include <faltung/runtime/compiler.hpp>\n")
  set(rows "")
  foreach(path IN LISTS paths)
    cmake_path(NORMAL_PATH path)
    string(REPLACE ${primitives} primitives.hpp name ${path})
    string(REPLACE ${model}/include/ "" name ${name})
    string(REPLACE ${PROJECT_SOURCE_DIR}/ "" name ${name})
    string(MAKE_C_IDENTIFIER faltung_${arg_SYMBOL}_${name} label)
    faltung_append_incbin(code ${label} ${path} 1)
    string(APPEND rows "  source.headers.emplace_back(\"${name}\", +${label}_begin);\n")
  endforeach()
  foreach(option IN LISTS arg_OPTIONS)
    string(APPEND rows "  source.options.emplace_back(\"${option}\");\n")
  endforeach()
  string(APPEND code "namespace faltung::detail {\nSource ${arg_SYMBOL}() {\n"
                     "  Source source{\"${arg_SYMBOL}.cu\", \"#include <${main}>\\n\"};\n"
                     "${rows}  return source;\n}\n}\n")
  faltung_compile_embedding(${target} ${arg_SYMBOL} "${code}" ${paths})
endfunction()

# faltung_embed_kernels(target SOURCE file.cu SYMBOL name [HEADERS patterns...] [OPTIONS flags...])
# Both of these, for the library's own kernels. Defines const faltung::detail::Embedded& faltung::detail::name().
function(faltung_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SYMBOL" "")
  faltung_embed_gpu_binary(${target} SYMBOL ${arg_SYMBOL}_binary ${arg_UNPARSED_ARGUMENTS})
  faltung_embed_source(${target} SYMBOL ${arg_SYMBOL}_source ${arg_UNPARSED_ARGUMENTS})
  string(CONFIGURE [[
#include "backends/modules/embedded.hpp"
namespace faltung::detail {
std::span<const std::byte> @arg_SYMBOL@_binary();
Source @arg_SYMBOL@_source();
const Embedded& @arg_SYMBOL@() {
  static const Embedded kernels{@arg_SYMBOL@_binary(), "@FALTUNG_GPU_ARCHITECTURES@", @arg_SYMBOL@_source};
  return kernels;
}
}
]] code @ONLY)
  faltung_compile_embedding(${target} ${arg_SYMBOL} "${code}")
endfunction()
