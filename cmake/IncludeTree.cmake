# Makes the build tree's headers look like the installed ones: <faltung/core/...>, <faltung/kernels/...> and
# <faltung/backends/...> are links to the source folders, and the umbrella headers stand beside them.
set(FALTUNG_INCLUDE_TREE ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${FALTUNG_INCLUDE_TREE}/faltung)
foreach(path core kernels backends mpi core/faltung.hpp backends/runtime.hpp mpi/mpi.hpp bindings/c/faltung.h)
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${FALTUNG_INCLUDE_TREE}/faltung/${name} SYMBOLIC)
endforeach()
