// frames.h: the rules by which a frame fails outside its kernels, and their wording.

#include <inttypes.h>
#include <math.h>

// Messages, and the formats of their details.
#define FRAME_BAD_DOMAIN "bad domain"
#define FRAME_EXTENTS_DIFFER "inputs differ in extent; set a domain"
#define FRAME_NOTHING_TO_REDUCE "nothing to reduce"
#define FRAME_BAD_TIMES "bad times"
#define FRAME_BAD_TIMES_DETAIL "it is %" PRId64 ", but must be 0 or more"
#define FRAME_NEVER_COMPUTED "an output that was never computed is read"
#define FRAME_NEVER_COMPUTED_DETAIL "`%s` is not carried, and its node has `times` 0"
// Formats of whole messages.
#define FRAME_REQUIREMENT_BROKEN "requirement %s does not hold"
#define FRAME_INPUT_MISSING "input `%s` of %s has not been given"
#define FRAME_PARAM_MISSING "param `%s` of %s has no default and has not been given"

// Why no field can have these three sides, or NULL.
static inline const char *extent_fault(const int64_t *side, int axes) {
    for (int axis = 0; axis < 3; axis++) {
        if (side[axis] < 0) return "no side may be negative";
        if (axis >= axes && side[axis] != 1) return "the sides that its shape lacks must be 1";
        if (axes > 1 && side[axis] > 1 << 24) return "the limit is 16777216 (2^24) a side";
    }
    bool fits = !side[2] || side[0] * side[1] <= INT32_MAX / side[2];
    return fits ? NULL : "the limit is 2147483647 (2^31 - 1) elements a field";
}

// Gives the three sides of a domain whose formula gave `written`, or returns why there are none.
static inline const char *domain_fault(const double *written, int axes, int64_t *side) {
    for (int axis = 0; axis < 3; axis++) {
        double length = axis < axes ? written[axis] : 1;
        if (!isfinite(length) || length < 0 || length != trunc(length))
            return "each side must be whole and not negative";
        side[axis] = length > INT32_MAX ? (int64_t)INT32_MAX + 1 : (int64_t)length;
    }
    return extent_fault(side, axes);
}

static inline void append_bad_domain(text_buffer *out, const double *written, int axes, const char *reason,
                                     void (*append_double)(text_buffer *, double)) {
    for (int axis = 0; axis < 3 && axis < axes; axis++) {
        text_printf(out, axis ? " x " : "it is ");
        append_double(out, written[axis]);
    }
    text_printf(out, ", but %s", reason);
}

static inline void append_port_extent(text_buffer *out, const char *name, const int64_t *side, int axes) {
    text_printf(out, "`%s` is ", name);
    for (int axis = 0; axis < axes; axis++) text_printf(out, "%s%" PRId64, axis ? " x " : "", side[axis]);
    if (axes == 1) text_printf(out, " long");
}
