/* The samples of docs/c.md. */
#include <stdio.h>

#include "check.h"

int main(void) {
#include "c_samples.inc"
  CHECK(status == FALTUNG_SUCCESS);
  CHECK_FLOATS(blurred[0], 4, 2, 0, 2);
  CHECK_FLOATS(blurred[1], 2, 1, 0, 1);
  CHECK(steps == 10);
  return verdict();
}
