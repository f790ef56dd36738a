
// ---- What the rules of a frame ask for. All is done at once, on the caller's thread ----

static report *report_on(scene_frame *frame, const char *node) {
    frame->out.node = node;
    frame->out.frame = frame->number;
    return &frame->out;
}

static text_buffer scene_text(scene_frame *frame) { return (text_buffer){.text = frame->detail}; }

static bool scene_fail(scene_frame *frame, const char *node, source_span where, const char *message,
                       const char *detail) {
    const site at = {message, where, detail, false};
    return say_failure(report_on(frame, node), &(isobit_status){.at = &at}, NULL, NULL);
}

static bool scene_refuse(scene_frame *frame, const char *message) { return say(&frame->out, "%s", message); }

static bool call_formula(scene_frame *frame, const char *node, routine *formula, const scalar *params,
                         const scene_values *values, scalar *results) {
    isobit_status status = {.key = INT64_MAX};
    frame->buffers[RESULTS_BUFFER] = (u8 *)results;
    frame->buffers[VALUES_BUFFER] = (u8 *)values->scalars;
    formula(&status, params, frame->buffers, 0, NULL);
    return !status.at || say_failure(report_on(frame, node), &status, NULL, NULL);
}

static bool scene_evaluate(scene_frame *frame, const char *node, scene_formula formula, const scene_values *values,
                           scalar *results) {
    return call_formula(frame, node, formula.code, NULL, values, results);
}

static const void *scene_read(scene_frame *frame, job_field value, bool may_be_queued) { return value.memory->data; }
static bool scene_keep(scene_frame *frame, job_field *value) { return true; }
static bool scene_check_cancelled(scene_frame *frame) { return true; }

// `from` may be NULL.
static bool make_field(report *out, job_field *place, ir_extent extent, u64 element_bytes, const void *from) {
    u64 count = (u64)ir_extent_count(extent);
    buffer *made = take_memory(out, sizeof *made + (count ? count : 1) * element_bytes);
    if (!made) return false;
    if (from) memcpy(made->data, from, (size_t)(count * element_bytes));
    scene_hold(place, (job_field){made, extent});
    return true;
}

static void bind_port(scene_frame *frame, const scene_node *node, uint32_t port, job_field value) {
    ir_extent extent = node->kernel->threads ? slice_extent(&node->ports[port], value.extent) : value.extent;
    set_sides(node->kernel, node->params, (int)port, extent.side);
    frame->buffers[FIRST_PORT_BUFFER + port] = value.memory->data;
}

static bool find_domain(scene_frame *frame, const scene_node *node, const scene_values *values, ir_extent *domain) {
    if (node->kernel->threads) return find_threads(report_on(frame, node->name), node->kernel, node->params);
    routine *formula = node->domain.written.code;
    scalar written[AXES] = {{0}};
    bool ok = formula ? call_formula(frame, node->name, formula, node->params, values, written)
                            && written_domain(frame, node, written, domain)
                      : default_domain(frame, node, domain);
    for (int axis = 0; axis < AXES; axis++) sides_of_domain(node->kernel, node->params)[axis].i = domain->side[axis];
    return ok;
}

static bool scene_submit(scene_frame *frame, scene_node *node, const scene_values *values) {
    for (uint32_t i = 0; i < node->port_count; i++)
        if (node->ports[i].source) bind_port(frame, node, i, node->in[i]);
    ir_extent domain = {{1, 1, 1}};
    if (!find_domain(frame, node, values, &domain)) return false;
    for (uint32_t i = 0; i < node->port_count; i++) {
        if (!node->ports[i].is_output) continue;
        const void *before = node->ports[i].source ? node->in[i].memory->data : NULL; // of a memory
        if (!make_field(&frame->out, &node->out[i], output_extent(node, i, domain), node->ports[i].bytes, before))
            return false;
        bind_port(frame, node, i, node->out[i]);
    }
    return run_job(report_on(frame, node->name), node->kernel, node->params, frame->buffers + FIRST_PORT_BUFFER);
}

static bool scene_run_until(scene_frame *frame, scene_node *node, const scene_values *values, int64_t row,
                            int64_t times) {
    const job_field *watched = &node->out[node->until_port];
    for (int64_t pass = 0; scene_run_pass(frame, node, values, pass); pass++) {
        if (pass + 1 == times || !scene_row_is_zero(&node->until, watched->memory->data, watched->extent, row))
            return true;
        scene_carry(node);
    }
    return false;
}

// The ticket of a run, which can wait until the frame that takes it.
struct scene_async {
    job_field *inputs;
    scene_values values;
    int64_t frame, next_frame;
    bool has_ticket;
};

static bool scene_async_has_ticket(const scene_node *node) { return node->async->has_ticket; }

static bool scene_async_prepare(scene_frame *frame, scene_node *node) {
    node->async->next_frame = frame->number;
    return true;
}

static void scene_async_commit_start(const scene_frame *frame, scene_node *node) {
    scene_async *run = node->async;
    for (uint32_t i = 0; i < node->port_count; i++) scene_move(&run->inputs[i], &node->in[i]);
    memcpy(run->values.scalars, node->graph->values.scalars, node->graph->value_count * sizeof(scalar));
    run->frame = run->next_frame;
    run->has_ticket = true;
}

static bool scene_async_poll(scene_frame *frame, scene_node *node, bool *finished) {
    int64_t outer = frame->number;
    frame->number = node->async->frame;
    for (uint32_t i = 0; i < node->port_count; i++) scene_hold(&node->in[i], node->async->inputs[i]);
    *finished = scene_run_node(frame, node, &node->async->values);
    frame->number = outer;
    if (!*finished) scene_async_discard(node);
    return *finished;
}

static void scene_async_discard(scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) scene_drop(&node->async->inputs[i]);
    node->async->has_ticket = false;
}

// A placer runs once, and optimising it would take longer than all the rest of a scene of many nodes.
#if defined __clang__
#define PLACER __attribute__((optnone)) static void
#elif defined __GNUC__
#define PLACER __attribute__((optimize("O0"))) static void
#else
#define PLACER static void
#endif

// The arrays of one scene, which the program's placers fill in. From `slots` to `tickets` they are indexed alike.
typedef struct {
    scene_graph *graphs;
    scene_node *nodes;
    scene_async *runs; // by node
    scene_input *inputs;
    scene_slot *slots;
    scene_port *ports;
    job_field *in, *out, *carried, *tickets;
    scalar *scalars;
} scene_parts;
