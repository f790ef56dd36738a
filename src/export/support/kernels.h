
// ---- Running a kernel, and wording its first failure ----

enum { NONE = -1, AXES = 3 };

typedef struct {
    const char *message, *place, *detail;
    bool has_operands;
} site;

// The first failure has the least key: a level, and below it one more than the element.
typedef struct {
    i64 key, operands[2];
    const site *at;
} isobit_status;

static void note_failure(isobit_status *status, i64 key, const site *at, i64 first, i64 second) {
    if (key < status->key) *status = (isobit_status){key, {first, second}, at};
}

typedef void routine(isobit_status *status, const scalar *params, u8 *const *buffers, i64 task, u8 *shared);

static void pack(void *params, size_t offset, size_t bytes, const scalar *from, size_t count) {
    for (size_t i = 0; i < count; i++) memcpy((u8 *)params + offset + i * bytes, from + i, bytes);
}

typedef struct {
    routine *task;
    int tasks; // the param that holds their number
    size_t shared_bytes;
} launch;

typedef struct {
    int port, bytes; // NONE for a temporary, and the param that holds its size
} launch_buffer;

// A kernel's scalars are its params, each port's sides, the domain's sides, and each port's sides as they are read.
typedef struct {
    const char *name;
    int axes, port_count, first_side;
    bool ends_at_failure;
    int target, target_axes; // a scatter's port, or NONE
    uint32_t along;          // the axis of a scan, whose failures are ranked by line
    uint32_t group[AXES];    // of a grid kernel in lockstep, whose failures are ranked by group
    routine *threads;        // of a grid kernel, with its `pre` lines

    int param_count, buffer_count, launch_count;
    const int *params; // the scalar that each is, or NONE for the next that `setup` gives
    routine *setup;
    const launch_buffer *buffers;
    const launch *launches;
} kernel;

static scalar *sides_of_port(const kernel *code, scalar *scalars, int port) {
    return scalars + code->first_side + AXES * port;
}
static scalar *sides_of_domain(const kernel *code, scalar *scalars) {
    return sides_of_port(code, scalars, code->port_count);
}

// A field always has one record, so an empty one can be read as a single zero.
static void set_sides(const kernel *code, scalar *scalars, int port, const i64 *side) {
    bool reads_zero = !code->threads && !(side[0] && side[1] && side[2]);
    for (int axis = 0; axis < AXES; axis++) {
        sides_of_port(code, scalars, port)[axis].i = side[axis];
        sides_of_port(code, scalars, code->port_count + 1 + port)[axis].i = reads_zero ? 1 : side[axis];
    }
}

static void find_element(failure_facts *facts, int64_t *walked, const kernel *code, scalar *scalars, i64 key) {
    i64 element = (key & (((i64)1 << KEY_LEVEL_SHIFT) - 1)) - 1;
    if (element < 0) return;
    bool in_target = code->target != NONE && key >> KEY_LEVEL_SHIFT;
    const scalar *side = in_target ? sides_of_port(code, scalars, code->target) : sides_of_domain(code, scalars);
    for (int axis = 0; axis < AXES; axis++) walked[axis] = side[axis].i;
    if (code->along) element = scanned_element(walked, code->along, element);
    facts->element = code->group[0] ? lockstep_thread(walked, code->group, element) : element;
    facts->axes = in_target ? code->target_axes : code->axes;
}

// `code` is NULL for a failure outside a kernel.
static bool say_failure(report *out, const isobit_status *failed, const kernel *code, scalar *scalars) {
    int64_t walked[AXES], operands[] = {failed->operands[0], failed->operands[1]};
    failure_facts facts = {
        .message = failed->at->message,
        .place = failed->at->place,
        .detail = failed->at->detail,
        .operands = failed->at->has_operands ? operands : NULL,
        .node = out->node,
        .kernel = code ? code->name : NULL,
        .is_grid = code && code->threads,
        .frame = out->frame,
        .element = NONE,
        .walked = walked,
    };
    if (code) find_element(&facts, walked, code, scalars, failed->key);
    say(out, "runtime error: ");
    append_failure(out, &facts);
    return false;
}

// Zeroed memory, or NULL after reporting.
static void *take_memory(report *out, u64 bytes) {
    void *memory = bytes < SIZE_MAX / 2 ? calloc(1, (size_t)bytes + 1) : NULL;
    if (!memory) say(out, "out of memory: cannot allocate %" PRIu64 " bytes", bytes);
    return memory;
}

static bool find_threads(report *out, const kernel *code, scalar *scalars) {
    isobit_status status = {.key = INT64_MAX};
    scalar *side = sides_of_domain(code, scalars);
    code->threads(&status, scalars, (u8 *[]){(u8 *)side}, 0, NULL);
    for (int axis = 0; axis < AXES; axis++)
        if (side[axis].i < 0) side[axis].i = 0;
    return !status.at || say_failure(out, &status, code, scalars);
}

// `params` has room for twice their number.
static void size_launches(const kernel *code, const scalar *scalars, scalar *params) {
    scalar *derived = params + code->param_count;
    for (int i = 0; i < code->param_count; i++)
        if (code->params[i] != NONE) params[i] = scalars[code->params[i]];
    code->setup(NULL, params, (u8 *[]){(u8 *)derived}, 0, NULL);
    for (int i = 0; i < code->param_count; i++)
        if (code->params[i] == NONE) params[i] = *derived++;
}

static bool run_launches(report *out, const kernel *code, scalar *scalars, const scalar *params, u8 *const *buffers) {
    isobit_status status = {.key = INT64_MAX};
    for (const launch *next = code->launches; next < code->launches + code->launch_count; next++) {
        if (params[next->tasks].i <= 0) continue;
        u8 *shared = take_memory(out, next->shared_bytes);
        if (!shared) return false;
        for (i64 task = 0; task < params[next->tasks].i && !(status.at && code->ends_at_failure); task++)
            next->task(&status, params, buffers, task, shared);
        free(shared);
    }
    return !status.at || say_failure(out, &status, code, scalars);
}

// Memories are changed in place.
static bool run_job(report *out, const kernel *code, scalar *scalars, u8 *const *ports) {
    if (!code->launch_count) return true;
    scalar *params = take_memory(out, 2 * (u64)code->param_count * sizeof *params);
    u8 **buffers = params ? take_memory(out, (u64)code->buffer_count * sizeof *buffers) : NULL;
    bool ok = buffers != NULL;
    if (ok) size_launches(code, scalars, params);
    for (int i = 0; ok && i < code->buffer_count; i++) {
        launch_buffer wanted = code->buffers[i];
        buffers[i] = wanted.port == NONE ? take_memory(out, params[wanted.bytes].u) : ports[wanted.port];
        ok = wanted.port != NONE || buffers[i];
    }
    ok = ok && run_launches(out, code, scalars, params, buffers);
    for (int i = 0; buffers && i < code->buffer_count; i++)
        if (code->buffers[i].port == NONE) free(buffers[i]);
    free(buffers);
    free(params);
    return ok;
}

// Clang obeys these options in spite of any pragma, and defines no macro for them.
static bool check_compiler(report *out) {
    static const volatile float probes[] = {1 + 0x1p-12f, 1 + 0x1p-11f, 0x1p24f, 5, -0.0f};
    float root = probes[0], square = probes[1], big = probes[2], five = probes[3], zero = probes[4];
    const volatile float found[] = {root * root - square, big + five - big, five / 3, zero + 0.0f};
    return (found[0] == 0 && found[1] == 4 && found[2] == 0x1.aaaaaap0f && !signbit(found[3]))
           || say(out, "this file was compiled with -ffp-contract=fast or a part of fast math, which change results");
}

// The caller may round otherwise, flush subnormals or trap. It must restore its mode even if this fails.
static bool enter_exact_mode(report *out, fenv_t *callers) {
    fegetenv(callers);
    fesetenv(FE_DFL_ENV);
    return check_compiler(out);
}
