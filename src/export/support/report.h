
// ---- Messages ----

typedef struct {
    char *text; // of ERROR_BYTES, or NULL
    size_t length;
    const char *node; // that is running, or NULL
    i64 frame;
} report, text_buffer;

// Returns false, as do all that report.
static bool say(report *out, const char *format, ...) {
    if (!out->text || out->length >= ERROR_BYTES) return false;
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(out->text + out->length, ERROR_BYTES - out->length, format, arguments);
    va_end(arguments);
    return false;
}
#define text_printf say
