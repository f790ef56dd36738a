
// ---- What the rules of a frame are written in. The names are the library's, whose rules these are too ----

typedef scalar ir_scalar;
typedef const char *source_span; // as a failure words it
typedef int field_ambient;
typedef struct left_out field_node, field_scene, scene_window;
typedef routine scene_code;
typedef const kernel scene_kernel;
typedef struct scene_async scene_async;
#define SCENE_FUNCTION static

typedef struct {
    int64_t side[AXES];
} ir_extent;

static int64_t ir_extent_count(ir_extent extent) { return extent.side[0] * extent.side[1] * extent.side[2]; }
static bool ir_extent_equal(ir_extent a, ir_extent b) { return !memcmp(&a, &b, sizeof a); }

typedef struct {
    size_t references;
    _Alignas(8) u8 data[];
} buffer;

static buffer *buffer_retain(buffer *memory) {
    if (memory) memory->references++;
    return memory;
}

static void buffer_release(buffer *memory) {
    if (memory && !--memory->references) free(memory);
}

typedef struct {
    buffer *memory;
    ir_extent extent;
} job_field;

typedef struct {
    const char *name;
    uint32_t axes, bytes;
    job_field bound;
} scene_input;

enum { RESULTS_BUFFER, VALUES_BUFFER, FIRST_PORT_BUFFER };

typedef struct {
    report out;
    char *detail; // of ERROR_BYTES
    u8 **buffers; // of the formula or the kernel that is running
    int64_t number, pass;
} scene_frame;

static const char *text_string(const text_buffer *text) { return text->text; }

static void text_append_double(text_buffer *out, double value) {
    if (append_sign_or_name(out, isnan(value), isinf(value), signbit(value)))
        append_decimal(out, shortest_decimal(fabs(value), false));
}
