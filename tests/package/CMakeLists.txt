# Each test builds and runs applications of its own, outside this build.
faltung_extract_samples(docs/building.md cmake building.cmake)
faltung_extract_samples(docs/fortran.md cmake fortran.cmake)

set(settings -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DSAMPLES=${CMAKE_CURRENT_BINARY_DIR}
             -DGENERATOR=${CMAKE_GENERATOR} -DCXX=${CMAKE_CXX_COMPILER} -DCC=${CMAKE_C_COMPILER} -DNM=${CMAKE_NM}
             -DFC=$<$<BOOL:${FALTUNG_FORTRAN}>:${CMAKE_Fortran_COMPILER}> -DCCACHE=${FALTUNG_CCACHE} -DMPI=${FALTUNG_MPI}
             -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DKokkos_DIR=${Kokkos_DIR} -DKOKKOS_GPU=${FALTUNG_KOKKOS_GPU})

# add_package_test(way properties...)
function(add_package_test way)
  string(MAKE_C_IDENTIFIER ${way} folder)
  add_test(NAME Package.${way} COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${folder}
                                       ${settings} -P ${CMAKE_CURRENT_SOURCE_DIR}/ways.cmake)
  set_tests_properties(Package.${way} PROPERTIES LABELS package SKIP_REGULAR_EXPRESSION "SKIPPED: " TIMEOUT 3000)
  if(way MATCHES "^(Installed|PkgConfig|RuntimeAlone)$")
    set_property(TEST Package.${way} PROPERTY RESOURCE_LOCK install_manifest)
  else()
    set_tests_properties(Package.${way} PROPERTIES LABELS "package;compile" COST 1000 ${ARGN})
  endif()
endfunction()

# These compile the library once more: in turn, and from the same relative path, so that ccache serves all but the first.
if(NOT FALTUNG_STATIC_KOKKOS)
  add_package_test(SharedArchive RESOURCE_LOCK compiler_cache)
endif()
foreach(way WithoutKokkos Subdirectory FetchContent)
  add_package_test(${way} RESOURCE_LOCK compiler_cache)
endforeach()

# An application that is built without a sanitizer cannot link a library that was built with one.
if(FALTUNG_INSTALL AND NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  add_package_test(Installed)
  add_package_test(PkgConfig)
  add_package_test(RuntimeAlone)
  # A Kokkos with a GPU has one compiler of its own.
  if(NOT FALTUNG_KOKKOS_GPU)
    add_package_test(HeadersAloneWithg++ RESOURCE_LOCK install_manifest)
    add_package_test(HeadersAloneWithclang++ RESOURCE_LOCK install_manifest)
  endif()

  add_test(NAME Package.SpecialisesWithoutTheSources COMMAND ${CMAKE_CURRENT_BINARY_DIR}/Installed/cxx/convolution specialise)
  set_property(TEST Package.Installed PROPERTY FIXTURES_SETUP installed_application)
  set_tests_properties(Package.SpecialisesWithoutTheSources PROPERTIES
    LABELS "package;gpu" FIXTURES_REQUIRED installed_application SKIP_RETURN_CODE 77)
endif()

foreach(pair CUDA:HIP CUDA:HOST HIP:CUDA)
  string(REPLACE : ";" pair ${pair})
  list(GET pair 0 space)
  list(GET pair 1 backend)
  set(name Package.Refuses${backend}OnKokkos${space})
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/parent -B ${name}
                                -G ${CMAKE_GENERATOR} -DKokkos_ENABLE_${space}=ON -DFALTUNG_BACKEND=${backend})
  set_tests_properties(${name} PROPERTIES LABELS package
                       PASS_REGULAR_EXPRESSION "FALTUNG_BACKEND=${backend} contradicts the Kokkos")
endforeach()

# expect_architectures(name pattern options...): what the kernels are prebuilt for in a parent with these options.
function(expect_architectures name pattern)
  set(name Package.Architectures${name})
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} --fresh -S ${CMAKE_CURRENT_SOURCE_DIR}/parent -B ${name}
                                -G ${CMAKE_GENERATOR} -DFALTUNG_BACKEND=${FALTUNG_BACKEND} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS package PASS_REGULAR_EXPRESSION "prebuilt for ${pattern}\n"
                       FAIL_REGULAR_EXPRESSION "CMake Error")
endfunction()

if(FALTUNG_BACKEND STREQUAL CUDA)
  set(toolkit -DCUDAToolkit_NVCC_EXECUTABLE=${CUDAToolkit_NVCC_EXECUTABLE})
  set(kokkos ${toolkit} -DKokkos_ENABLE_CUDA=ON -DCLAIMED=ARMV81,AMPERE,AMPERE86)
  set(usual "sm_75 sm_80 sm_90 compute_90")
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    string(PREPEND usual "sm_70 ")
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    string(APPEND usual " sm_100 sm_120")
  endif()
  expect_architectures(AreTheUsualOnes "${usual}" ${toolkit})
  expect_architectures(FollowKokkos "sm_86 compute_86" ${kokkos})
  expect_architectures(FollowTheUser "sm_80" ${kokkos} -DFALTUNG_CUDA_ARCHITECTURES=80-real)
elseif(FALTUNG_GPU_PLATFORM STREQUAL hip)
  set(rocm -DFALTUNG_HIPCC=${FALTUNG_HIPCC} -DFALTUNG_HIP_INCLUDE_DIR=${FALTUNG_HIP_INCLUDE_DIR}
           -DFALTUNG_HIP_LIBRARY=${FALTUNG_HIP_LIBRARY})
  set(kokkos ${rocm} -DKokkos_ENABLE_HIP=ON -DCLAIMED=AMD_ZEN4,AMD_GPU,AMD_GFX942,AMD_GFX942_APU)
  expect_architectures(AreTheUsualOnes "gfx90a (gfx942 )?(gfx950 )?gfx1030( gfx1100)?" ${rocm})
  expect_architectures(FollowKokkos "gfx942" ${kokkos})
  expect_architectures(FollowAnOldKokkos "gfx90a" ${rocm} -DKokkos_ENABLE_HIP=ON -DCLAIMED=VEGA,VEGA90A)
  expect_architectures(FollowTheUser "gfx908 gfx906" ${kokkos} -DGPU_TARGETS=gfx908,gfx906 -DAMDGPU_TARGETS=gfx1030)
  expect_architectures(FollowTheOlderVariable "gfx1030" ${kokkos} -DAMDGPU_TARGETS=gfx1030)
endif()
