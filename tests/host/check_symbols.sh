#!/bin/sh
# usage: check_symbols.sh NM OBJECT...
# The linker keeps one copy of each inline function. So an object that was built for a wider instruction set may offer
# it nothing but its entry point.
set -eu
nm=$1
shift
checked=0
for object in "$@"; do
  case $object in */avx*) ;; *) continue ;; esac
  symbols=$("$nm" --defined-only --demangle "$object")
  echo "$symbols" | grep -q ' T faltung::detail::host::avx[0-9]*_set()$'
  if echo "$symbols" | grep -E '^[0-9a-f]+ [TWi] ' | grep -v '::avx[0-9]*_set()$'; then
    echo "$object lets the functions above escape"
    exit 1
  fi
  checked=$((checked + 1))
done
[ "$checked" -gt 0 ] || exit 77
