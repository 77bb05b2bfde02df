# Resolves FALTUNG_BACKEND to HOST, CUDA or HIP, and describes that vendor:
#
#   faltung_vendor              headers, definitions and libraries, for the vendor layer alone
#   FALTUNG_GPU_PLATFORM        whose hardware runs the kernels: cuda, hip or nothing; also their folder below kernels/
#   FALTUNG_GPU_COMPILE         the command that turns a kernel source into a binary
#   FALTUNG_GPU_ARCHITECTURES   what that binary holds, in the vendor's words and with spaces between
include(${CMAKE_CURRENT_LIST_DIR}/Architectures.cmake)
set(FALTUNG_CUDA_ARCHITECTURES "" CACHE STRING
    "NVIDIA architectures: N-real for machine code, N-virtual for PTX, N for both. Empty for Kokkos's or the usual ones")
set(FALTUNG_HIP_PLATFORM amd CACHE STRING "The hardware below the HIP back end: amd or nvidia")
set(rocm_hints ${ROCM_PATH} $ENV{ROCM_PATH} $ENV{HIP_PATH} /opt/rocm)

string(TOUPPER "${FALTUNG_BACKEND}" FALTUNG_BACKEND)
if(NOT FALTUNG_BACKEND MATCHES "^(AUTO|HOST|CUDA|HIP)$")
  message(FATAL_ERROR "FALTUNG_BACKEND is '${FALTUNG_BACKEND}'; expected AUTO, HOST, CUDA or HIP.")
endif()
if(NOT FALTUNG_HIP_PLATFORM MATCHES "^(amd|nvidia)$")
  message(FATAL_ERROR "FALTUNG_HIP_PLATFORM is '${FALTUNG_HIP_PLATFORM}'; expected amd or nvidia.")
endif()

if(FALTUNG_BACKEND STREQUAL AUTO AND FALTUNG_KOKKOS_GPU)
  set(FALTUNG_BACKEND ${FALTUNG_KOKKOS_GPU})
elseif(FALTUNG_BACKEND STREQUAL AUTO)
  find_package(CUDAToolkit 12 QUIET)
  find_program(FALTUNG_HIPCC hipcc HINTS ${rocm_hints} PATH_SUFFIXES bin)
  # With both toolkits installed, /dev/kfd tells that the card is AMD's.
  if(FALTUNG_HIPCC AND (EXISTS /dev/kfd OR NOT CUDAToolkit_FOUND) AND NOT EXISTS /dev/nvidiactl)
    set(FALTUNG_BACKEND HIP)
  elseif(CUDAToolkit_FOUND)
    set(FALTUNG_BACKEND CUDA)
  else()
    set(FALTUNG_BACKEND HOST)
  endif()
elseif(FALTUNG_KOKKOS_GPU AND NOT FALTUNG_BACKEND STREQUAL FALTUNG_KOKKOS_GPU)
  message(FATAL_ERROR "FALTUNG_BACKEND=${FALTUNG_BACKEND} contradicts the Kokkos in use, which was built for "
                      "${FALTUNG_KOKKOS_GPU}. Set FALTUNG_BACKEND to ${FALTUNG_KOKKOS_GPU} or AUTO, or point "
                      "Kokkos_ROOT at a Kokkos without ${FALTUNG_KOKKOS_GPU}.")
endif()

add_library(faltung_vendor INTERFACE)
target_compile_definitions(faltung_vendor INTERFACE FALTUNG_BACKEND_${FALTUNG_BACKEND})
target_link_libraries(faltung_vendor INTERFACE ${CMAKE_DL_LIBS})
set(FALTUNG_GPU_PLATFORM "")
set(FALTUNG_GPU_ARCHITECTURES "")

if(FALTUNG_BACKEND STREQUAL CUDA OR (FALTUNG_BACKEND STREQUAL HIP AND FALTUNG_HIP_PLATFORM STREQUAL nvidia))
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
    message(FATAL_ERROR "FALTUNG_BACKEND=${FALTUNG_BACKEND} needs the CUDA toolkit 12 or later. Put nvcc on PATH or set "
                        "CUDAToolkit_ROOT.")
  endif()
  # Headers only: the CUDA back end loads the driver and NVRTC when the program runs.
  target_include_directories(faltung_vendor SYSTEM INTERFACE "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
  set(FALTUNG_GPU_PLATFORM cuda)
  set(FALTUNG_GPU_COMPILE ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -x cu -std=c++20 --fmad=false -Xfatbin=-compress-all
                          -Wno-deprecated-gpu-targets)
  faltung_nvidia_architectures(architectures)
  foreach(architecture IN LISTS architectures)
    if(NOT architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
      message(FATAL_ERROR "FALTUNG_CUDA_ARCHITECTURES holds '${architecture}'; expected N, N-real or N-virtual.")
    endif()
    if(NOT "${CMAKE_MATCH_2}" STREQUAL "-virtual")
      list(APPEND FALTUNG_GPU_COMPILE -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
      list(APPEND FALTUNG_GPU_ARCHITECTURES sm_${CMAKE_MATCH_1})
    endif()
    if(NOT "${CMAKE_MATCH_2}" STREQUAL "-real")
      list(APPEND FALTUNG_GPU_COMPILE -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
      list(APPEND FALTUNG_GPU_ARCHITECTURES compute_${CMAKE_MATCH_1})
    endif()
  endforeach()
  if(FALTUNG_WERROR)
    list(APPEND FALTUNG_GPU_COMPILE -Werror=all-warnings)
  endif()
endif()

if(FALTUNG_BACKEND STREQUAL HIP)
  find_path(FALTUNG_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${rocm_hints} PATH_SUFFIXES include)
  if(NOT FALTUNG_HIP_INCLUDE_DIR)
    message(FATAL_ERROR "FALTUNG_BACKEND=HIP needs HIP's headers. Install ROCm and set ROCM_PATH, or run `./dev build hip`.")
  endif()
  target_include_directories(faltung_vendor SYSTEM INTERFACE "$<BUILD_INTERFACE:${FALTUNG_HIP_INCLUDE_DIR}>")

  if(FALTUNG_HIP_PLATFORM STREQUAL nvidia)
    # HIP's functions are inline wrappers of CUDA's here, so this platform links CUDA.
    target_compile_definitions(faltung_vendor INTERFACE __HIP_PLATFORM_NVIDIA__)
    target_link_libraries(faltung_vendor INTERFACE CUDA::cudart_static CUDA::cuda_driver CUDA::nvrtc)
    file(STRINGS ${FALTUNG_HIP_INCLUDE_DIR}/hip/hip_version.h hip_5 REGEX "HIP_VERSION_MAJOR 5")
    if(hip_5 AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
      target_compile_options(faltung_vendor INTERFACE
                             "$<BUILD_INTERFACE:SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/hip_on_cuda13.hpp>")
    endif()
  else()
    find_program(FALTUNG_HIPCC hipcc HINTS ${rocm_hints} PATH_SUFFIXES bin)
    find_library(FALTUNG_HIP_LIBRARY amdhip64 HINTS ${rocm_hints} PATH_SUFFIXES lib)
    if(NOT FALTUNG_HIPCC OR NOT FALTUNG_HIP_LIBRARY)
      message(FATAL_ERROR "FALTUNG_BACKEND=HIP needs hipcc and libamdhip64. Install ROCm and set ROCM_PATH, or run "
                          "`./dev build hip`.")
    endif()
    target_compile_definitions(faltung_vendor INTERFACE __HIP_PLATFORM_AMD__)
    target_link_libraries(faltung_vendor INTERFACE ${FALTUNG_HIP_LIBRARY})
    set(FALTUNG_GPU_PLATFORM hip)
    # Left alone, hipcc takes a machine that has nvcc for an NVIDIA platform.
    set(FALTUNG_GPU_COMPILE ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
                            ${FALTUNG_HIPCC} --genco -O3 -std=c++20 -ffp-contract=off -Wall -Wextra)
    faltung_amd_architectures(FALTUNG_GPU_ARCHITECTURES)
    foreach(architecture IN LISTS FALTUNG_GPU_ARCHITECTURES)
      list(APPEND FALTUNG_GPU_COMPILE --offload-arch=${architecture})
    endforeach()
    if(FALTUNG_WERROR)
      list(APPEND FALTUNG_GPU_COMPILE -Werror -Wno-unused-command-line-argument)
    endif()
  endif()
endif()

list(JOIN FALTUNG_GPU_ARCHITECTURES " " FALTUNG_GPU_ARCHITECTURES)
message(STATUS "Faltung ${PROJECT_VERSION}: back end ${FALTUNG_BACKEND}, ${kokkos_summary}")
if(FALTUNG_GPU_PLATFORM)
  message(STATUS "Faltung's kernels are prebuilt for ${FALTUNG_GPU_ARCHITECTURES}")
endif()
