#include "check.h"

#include <stdio.h>

static int checks;
static int failures;

void check(int holds, const char* text, const char* file, int line) {
  ++checks;
  if (holds) return;
  ++failures;
  printf("%s:%d: failed: %s\n  the library's message: %s\n", file, line, text, faltung_error_message());
}

int same_floats(const float* actual, const float* expected, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (actual[i] == expected[i]) continue;
    printf("element %zu is %g, expected %g\n", i, actual[i], expected[i]);
    return 0;
  }
  return 1;
}

int verdict(void) {
  printf("%d of %d checks failed\n", failures, checks);
  return failures > 0 || checks == 0;
}

faltung_tensor line_of(const float* data, int64_t n) {
  return (faltung_tensor){.data = data, .type = FALTUNG_FLOAT32, .rank = 1, .extents = {n}};
}

faltung_tensor grid_of(const float* data, int64_t rows, int64_t columns) {
  return (faltung_tensor){.data = data, .type = FALTUNG_FLOAT32, .rank = 2, .extents = {rows, columns}};
}
