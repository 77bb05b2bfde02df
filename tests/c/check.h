/* The few things that tests in C need. */
#ifndef FALTUNG_TESTS_CHECK_H
#define FALTUNG_TESTS_CHECK_H

#include <faltung/faltung.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)

/* `...` are the values that the floats at `actual` must have. */
#define CHECK_FLOATS(actual, ...) \
  CHECK(same_floats(actual, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float)))

#define CHECK_OK(call) CHECK((call) == FALTUNG_SUCCESS && faltung_error_message()[0] == '\0')

/* The call fails with this status, and a message that holds `words`. */
#define CHECK_FAILS(call, status, words) CHECK((call) == (status) && strstr(faltung_error_message(), words) != NULL)
#define CHECK_INVALID(call, words) CHECK_FAILS(call, FALTUNG_ERROR_INVALID_ARGUMENT, words)

void check(int holds, const char* text, const char* file, int line);
int same_floats(const float* actual, const float* expected, size_t count);

/* The program's exit status. */
int verdict(void);

/* A row-major array of floats with one axis, or two. */
faltung_tensor line_of(const float* data, int64_t n);
faltung_tensor grid_of(const float* data, int64_t rows, int64_t columns);

#endif
