// steps.h: what a node does in a frame, and the test behind `awake` and `until`.

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The last two are for the runs of an `async` node after its first.
typedef enum { NODE_RESTED, NODE_RAN, NODE_STARTS_RUN, NODE_TAKES_RUN } node_outcome;

static inline bool takes_inputs(node_outcome outcome) { return outcome == NODE_RAN || outcome == NODE_STARTS_RUN; }
static inline bool has_new_outputs(node_outcome outcome) { return outcome == NODE_RAN || outcome == NODE_TAKES_RUN; }

typedef struct {
    int64_t element_bytes;
    int bytes;     // of an element's first scalar, which is zero if these bits of it are:
    uint64_t bits; // all but a float's sign
} zero_test;

// The row is read as at() reads: clamped, and as zeros from an empty field.
static inline bool row_is_zero(zero_test test, const void *data, int64_t count, int64_t row) {
    uint64_t scalar = 0;
    row = row < 0 ? 0 : row < count ? row : count - 1;
    if (count) memcpy(&scalar, (const char *)data + row * test.element_bytes, (size_t)test.bytes);
    return !(scalar & test.bits);
}
