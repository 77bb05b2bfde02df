# What the scripts of this folder share. They get SOURCE, BUILD, WORK and the tools of the build that runs them.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Ends the script with the words that CTest takes for a skip, unless the program is there.
macro(need_program variable name)
  find_program(${variable} ${name})
  if(NOT ${variable})
    message("SKIPPED: there is no ${name}")
    return()
  endif()
endmacro()

set(tools -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${CXX} -DCMAKE_C_COMPILER=${CC} --no-warn-unused-cli --log-level=WARNING)
if(FC)
  list(APPEND tools -DCMAKE_Fortran_COMPILER=${FC})
endif()
if(CCACHE)
  set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} ${CCACHE})
  set(ENV{CCACHE_BASEDIR} ${WORK})
endif()

# For a script that compiles the library once more: without optimisation and, unless Kokkos has one, without a GPU.
set(quick_library -DKokkos_DIR=${Kokkos_DIR})
if(NOT KOKKOS_GPU)
  list(APPEND quick_library -DFALTUNG_BACKEND=HOST)
endif()

set(libraries_alone -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR=${LIBDIR} -DFALTUNG_MPI=${MPI} -DFALTUNG_BUILD_TESTS=OFF
                    -DFALTUNG_BUILD_TOOLS=OFF -DFALTUNG_BUILD_EXAMPLES=OFF -DFALTUNG_BUILD_BENCHMARKS=OFF)
if(FC)
  list(APPEND libraries_alone -DFALTUNG_FORTRAN=ON)
endif()

# Copies what a build of the library needs.
function(copy_sources folder)
  set(parts CMakeLists.txt LICENSE backends bindings cmake core kernels mpi)
  list(TRANSFORM parts PREPEND ${SOURCE}/)
  file(COPY ${parts} DESTINATION ${folder})
endfunction()

# Installs this build, and moves it to `prefix`.
function(install_at prefix)
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/elsewhere OUTPUT_QUIET)
  file(RENAME ${WORK}/elsewhere ${prefix})
endfunction()

# try_project(folder options...): builds the project in a folder of this one, and runs its tests.
function(try_project folder)
  run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${folder} -B ${WORK}/${folder} ${tools} ${ARGN})
  run(${CMAKE_COMMAND} --build ${WORK}/${folder})
  run(${CMAKE_CTEST_COMMAND} --test-dir ${WORK}/${folder} --output-on-failure --no-tests=error)
endfunction()

# Builds and runs every application against the package in `prefix`, which must find its Kokkos by itself.
function(try_package prefix)
  try_project(cxx -DCMAKE_PREFIX_PATH=${prefix} -DMPI=${MPI})
  try_project(c -DCMAKE_PREFIX_PATH=${prefix} -DSAMPLES=${SAMPLES})
  if(FC)
    try_project(fortran -DCMAKE_PREFIX_PATH=${prefix} -DSAMPLES=${SAMPLES})
  endif()
endfunction()

# The same for the C and Fortran applications, with pkg-config's flags alone.
function(try_pkg_config prefix)
  set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
  set(ENV{LD_LIBRARY_PATH} ${prefix}/${LIBDIR}:$ENV{LD_LIBRARY_PATH})
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  run(sh -c "${CC} ${here}/c/main.c -o c_main $(${PKG_CONFIG} --cflags --libs faltung) && ./c_main" WORKING_DIRECTORY ${WORK})
  if(FC)
    run(sh -c "${FC} ${here}/fortran/main.f90 -o f_main $(${PKG_CONFIG} --cflags --libs faltung-fortran) && ./f_main"
        WORKING_DIRECTORY ${WORK})
  endif()
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
