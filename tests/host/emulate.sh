#!/bin/sh
# usage: emulate.sh x86 CPU SET SWEEP_PROGRAM
#        emulate.sh neon FOLDER [LAUNCHER]
# Runs the sweep of random Problems under qemu-user. Exits with 77, a skip, if a tool is missing.
set -eu
need() { command -v "$1" > /dev/null || { echo "skipped: no $1, from Debian's $2"; exit 77; }; }
unset FALTUNG_HOST_ISA

if [ "$1" = x86 ]; then
  need qemu-x86_64 qemu-user
  exec qemu-x86_64 -cpu "$2" "$4" "$3" 0 400 2e4
fi

need qemu-aarch64 qemu-user
need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
tests=$(cd "$(dirname "$0")" && pwd)
root=$tests/../..
engine=$root/kernels/host
mkdir -p "$2"
cd "$2"
rm -f ./*.o
objects=0
for source in "$engine"/*.cpp "$engine"/formula/*.cpp "$engine"/gather/*.cpp "$engine"/strips/*.cpp \
  "$engine"/tiles/*.cpp "$engine"/simd/baseline.cpp \
  "$root"/backends/host/fork.cpp "$tests"/draw.cpp "$tests"/trial.cpp "$tests"/sweep_main.cpp; do
  case $source in */simd/*) level=-O2 ;; *) level=-O0 ;; esac
  ${3:-} aarch64-linux-gnu-g++ -std=c++20 $level -Wall -Wextra -Werror -ffp-contract=off -DFALTUNG_ALWAYS_FMA \
    -I"$root" -I"$root"/backends/include -I"$root"/kernels/model/include -c "$source" -o "$((objects += 1)).o"
done
aarch64-linux-gnu-g++ -static ./*.o -o sweep
exec qemu-aarch64 ./sweep neon 0 400 2e4
