# Builds and runs applications of their own against Faltung, in one WAY.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

if(WAY STREQUAL Installed)
  install_at(${WORK}/prefix)
  try_package(${WORK}/prefix)

elseif(WAY STREQUAL PkgConfig)
  need_program(PKG_CONFIG pkg-config)
  install_at(${WORK}/prefix)
  try_pkg_config(${WORK}/prefix)
  # -MM leaves out system headers, whose warnings are not the application's.
  if(NOT KOKKOS_GPU)
    file(WRITE ${WORK}/kokkos.cpp "#include <Kokkos_Macros.hpp>\n")
    set(compile "${CXX} -std=c++20 $(${PKG_CONFIG} --cflags faltung) ${WORK}/kokkos.cpp")
    run(sh -c "${compile} -M | grep -q Kokkos_Macros && ! ${compile} -MM | grep Kokkos_Macros")
  endif()

elseif(WAY STREQUAL RuntimeAlone)
  install_at(${WORK}/prefix)
  try_project(runtime -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_DISABLE_FIND_PACKAGE_Kokkos=ON)

elseif(WAY MATCHES "^HeadersAloneWith(.+)")
  need_program(compiler ${CMAKE_MATCH_1})
  install_at(${WORK}/prefix)
  try_project(headers -DCMAKE_PREFIX_PATH=${WORK}/prefix -DCMAKE_CXX_COMPILER=${compiler} -DMPI=${MPI})

elseif(WAY STREQUAL SharedArchive)
  need_program(PKG_CONFIG pkg-config)
  copy_sources(${WORK}/faltung)
  run(${CMAKE_COMMAND} -S ${WORK}/faltung -B ${WORK}/build ${tools} ${quick_library} ${libraries_alone}
      -DBUILD_SHARED_LIBS=ON)
  run(${CMAKE_COMMAND} --build ${WORK}/build --target package)
  file(GLOB archive ${WORK}/build/faltung-*.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${WORK})
  file(REMOVE_RECURSE ${WORK}/faltung ${WORK}/build)

  file(GLOB prefix ${WORK}/faltung-*)
  try_package(${prefix})
  try_pkg_config(${prefix})
  execute_process(COMMAND ${NM} -DC --defined-only ${prefix}/${LIBDIR}/libfaltung.so OUTPUT_VARIABLE exported)
  if(NOT exported MATCHES " T faltung_correlate\n" OR exported MATCHES " T faltung::detail::(host|fft)::")
    message(FATAL_ERROR "The library must export its interface, and not its engines:\n${exported}")
  endif()

elseif(WAY STREQUAL WithoutKokkos)
  need_program(PKG_CONFIG pkg-config)
  set(no_kokkos -DCMAKE_DISABLE_FIND_PACKAGE_Kokkos=ON)
  copy_sources(${WORK}/faltung)
  file(REMOVE_RECURSE ${WORK}/faltung/core/kokkos)
  run(${CMAKE_COMMAND} -S ${WORK}/faltung -B ${WORK}/build ${tools} ${libraries_alone} ${no_kokkos}
      -DFALTUNG_BACKEND=HOST -DFALTUNG_KOKKOS=OFF)
  run(${CMAKE_COMMAND} --build ${WORK}/build)
  run(${CMAKE_COMMAND} --install ${WORK}/build --prefix ${WORK}/prefix OUTPUT_QUIET)
  try_project(streams -DCMAKE_PREFIX_PATH=${WORK}/prefix -DMPI=${MPI} ${no_kokkos})
  try_project(c -DCMAKE_PREFIX_PATH=${WORK}/prefix -DSAMPLES=${SAMPLES} ${no_kokkos})
  try_pkg_config(${WORK}/prefix)

elseif(WAY STREQUAL Subdirectory)
  copy_sources(${WORK}/faltung)
  try_project(cxx ${quick_library} -DFALTUNG_FOLDER=${WORK}/faltung)

elseif(WAY STREQUAL FetchContent)
  need_program(GIT git)
  copy_sources(${WORK}/origin)
  set(git ${GIT} -C ${WORK}/origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add .)
  run(${git} commit --quiet --message "Add Faltung")
  try_project(cxx ${quick_library} -DFALTUNG_URL=file://${WORK}/origin -DFALTUNG_FOLDER=${WORK}/faltung)

else()
  message(FATAL_ERROR "There is no way '${WAY}'.")
endif()
