// report.c: errors on standard error. Standard output is flushed first, so the two keep their order in one log.
#include "cli/system/report.h"

#include "cli/system/progress.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char error_prefix[] = "error: ";

static FILE *diversion;

void report_divert(FILE *to) { diversion = to; }

static FILE *begin_message(void) {
    progress_hide();
    fflush(stdout);
    return diversion ? diversion : stderr;
}

static void print_error(const char *subject, const char *format, va_list arguments) {
    FILE *to = begin_message();
    fputs(error_prefix, to);
    if (subject) fprintf(to, "%s: ", subject);
    vfprintf(to, format, arguments);
    fputc('\n', to);
}

bool report_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool report_file_error(const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(path, format, arguments);
    va_end(arguments);
    return false;
}

bool report_message(const char *text) {
    fprintf(begin_message(), "%s\n", text);
    return false;
}

bool report_status(const isobit_context *context, isobit_status status, const char *subject) {
    if (status == ISOBIT_OK) return true;
    const char *text = isobit_error(context);
    size_t prefix_length = strlen(error_prefix);
    if (subject && strncmp(text, error_prefix, prefix_length) == 0)
        return report_file_error(subject, "%s", text + prefix_length);
    return report_message(text);
}

bool report_flush(void) {
    static bool lost;
    if (!lost && (fflush(stdout) != 0 || ferror(stdout))) {
        lost = true;
        report_error("cannot write to standard output: %s", strerror(errno));
    }
    return !lost;
}
