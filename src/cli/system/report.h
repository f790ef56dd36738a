// report.h: errors on standard error. Every reporter returns false, to be passed on.
#pragma once

#include "isobit.h"

#include <stdio.h>

#define REPORT_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

bool report_error(const char *format, ...) REPORT_FORMAT(1);
bool report_file_error(const char *path, const char *format, ...) REPORT_FORMAT(2);
bool report_message(const char *text); // one that the library has worded

// Sends later errors to this stream, or with NULL to standard error again.
void report_divert(FILE *to);

// True for ISOBIT_OK. Otherwise shows the context's message, as being about `subject` if that is not NULL.
bool report_status(const isobit_context *context, isobit_status status, const char *subject);

// Flushes standard output. False if anything written to it has been lost, which is reported once.
bool report_flush(void);

static inline const char *report_plural(size_t count, const char *ending) { return count == 1 ? "" : ending; }
