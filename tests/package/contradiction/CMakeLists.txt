# A parent whose Kokkos claims the spaces that the command line gives it. Configuring must fail before it is used.
cmake_minimum_required(VERSION 3.25)
project(contradiction LANGUAGES CXX)
add_library(Kokkos::kokkos INTERFACE IMPORTED)
add_subdirectory(../../.. faltung)
