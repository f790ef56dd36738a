// failure.h: the wording of a failure, after its "runtime error: ".

#include <inttypes.h>
#include <string.h>

#define FAILURE_OF_OVERLAP "arguments `%s` and `%s` of `%s` overlap, and `%s` is written"

typedef struct {
    const char *message, *place, *detail; // the place is "at FILE:LINE:COLUMN, " or ""; the detail may be NULL
    const int64_t *operands;              // for {0} and {1}, or NULL; {L} and {H} are the halves of the first
    const char *node, *kernel;            // either may be NULL
    bool is_grid;
    int64_t frame;
    int64_t element;       // or the thread; -1 when it is of no one element
    const int64_t *walked; // the three sides that the element counts through
    int axes;
} failure_facts;

static inline void append_filled(text_buffer *out, const char *text, const int64_t *operands) {
    while (*text) {
        if (operands && text[0] == '{' && text[1] && strchr("01LH", text[1]) && text[2] == '}') {
            int64_t operand = operands[text[1] == '1'];
            text_printf(out, "%" PRId64, text[1] == 'L' ? (int32_t)operand : text[1] == 'H' ? operand >> 32 : operand);
            text += 3;
        } else {
            text_printf(out, "%c", *text++);
        }
    }
}

static inline void append_element(text_buffer *out, const failure_facts *facts) {
    const int64_t *side = facts->walked;
    text_printf(out, ", %s %" PRId64, facts->is_grid ? "thread" : "element", facts->element);
    if (facts->is_grid || facts->axes < 2 || !side[0] || !side[1] || !side[2]) return;
    int64_t row = facts->element / side[0];
    text_printf(out, " (x = %" PRId64 ", y = %" PRId64, facts->element % side[0],
                facts->axes == 2 ? row : row % side[1]);
    if (facts->axes == 3) text_printf(out, ", z = %" PRId64, row / side[1]);
    text_printf(out, ")");
}

static inline void append_failure(text_buffer *out, const failure_facts *facts) {
    const char *node = facts->node, *kernel = facts->kernel;
    append_filled(out, facts->message, facts->operands);
    text_printf(out, "\n  %s", facts->place);
    if (node) text_printf(out, "in node %s", node);
    if (kernel && (facts->is_grid || !node)) text_printf(out, "%s kernel %s", node ? "," : "in", kernel);
    if (facts->element >= 0) append_element(out, facts);
    if (node || !kernel) text_printf(out, "%s frame %" PRId64, node ? "," : "before", facts->frame);
    if (!facts->detail) return;
    text_printf(out, ": ");
    append_filled(out, facts->detail, facts->operands);
}
