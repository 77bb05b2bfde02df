#include <faltung/faltung.h>

int main(void) {
  double values[3] = {1, 2, 3};
  const double taps[3] = {1, 10, 100};
  const faltung_tensor line = {.data = values, .type = FALTUNG_FLOAT64, .rank = 1, .extents = {3}};
  const faltung_tensor weights = {.data = taps, .type = FALTUNG_FLOAT64, .rank = 1, .extents = {3}};
  const faltung_filter filter = {.weights = &weights, .count = 1};
  if (faltung_correlate(NULL, &line, &filter, &line, NULL) != FALTUNG_SUCCESS) return 1;
  return values[0] == 210 && values[1] == 321 && values[2] == 32 ? 0 : 1;
}
