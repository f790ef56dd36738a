
// ---- The functions of the header ----

// Each array has one to spare, so that none is empty.
struct PREFIX_scene {
    scene_graph graphs[GRAPH_COUNT];
    scene_node nodes[NODE_COUNT + 1];
    scene_async runs[NODE_COUNT + 1];
    scene_input inputs[INPUT_COUNT + 1];
    scene_slot slots[SLOT_COUNT + 1];
    scene_port ports[SLOT_COUNT + 1];
    job_field in[SLOT_COUNT + 1], out[SLOT_COUNT + 1], carried[SLOT_COUNT + 1], tickets[SLOT_COUNT + 1];
    scalar scalars[SCALAR_COUNT];
    u8 *buffers[FIRST_PORT_BUFFER + SLOT_COUNT];
    const char *unset[PARAM_COUNT + 1]; // the name of each param that still needs a value
    PREFIX_environment environment;
    int64_t frame;
    char message[ERROR_BYTES], detail[ERROR_BYTES];
};

PREFIX_scene *PREFIX_new(void) {
    PREFIX_scene *scene = calloc(1, sizeof *scene);
    if (!scene) return NULL;
    const scene_parts all = {scene->graphs, scene->nodes, scene->runs,    scene->inputs,  scene->slots,  scene->ports,
                             scene->in,     scene->out,   scene->carried, scene->tickets, scene->scalars};
    for (int i = 0; placers[i]; i++) placers[i](&all);
    for (int i = 0; defaults[i].scalar != NONE; i++) scene->scalars[defaults[i].scalar].u = defaults[i].bits;
    memcpy(scene->unset, without_default, sizeof scene->unset);
    scene->environment = (PREFIX_environment){.fps = 60, .rate = 48000, .scale = 1};
    return scene;
}

void PREFIX_reset(PREFIX_scene *scene) {
    for (int i = 0; i < SLOT_COUNT; i++) scene_drop(&scene->slots[i].kept);
    for (int i = 0; i < NODE_COUNT; i++)
        if (scene->nodes[i].async) scene_async_discard(&scene->nodes[i]);
    scene->frame = 0;
}

void PREFIX_free(PREFIX_scene *scene) {
    if (!scene) return;
    PREFIX_reset(scene);
    for (int i = 0; i < INPUT_COUNT; i++) scene_drop(&scene->inputs[i].bound);
    free(scene);
}

const char *PREFIX_error(const PREFIX_scene *scene) { return scene->message; }
PREFIX_environment *PREFIX_surroundings(PREFIX_scene *scene) { return &scene->environment; }

static report start_report(PREFIX_scene *scene) {
    scene->message[0] = 0;
    return (report){.text = scene->message};
}

static i32 word_of_flags(const bool *flags) {
    u32 word = 0;
    for (int bit = 0; bit < 32; bit++) word |= (u32)flags[bit] << bit;
    return (i32)word;
}

static void fill_ambient(scalar *next, const PREFIX_environment *from, i64 frame) {
    float time = (float)(from->has_time ? from->time : (double)frame / from->fps);
    const float floats[] = {time,          from->rate,       from->window[0],  from->window[1],
                            from->scale,   from->pointer[0], from->pointer[1], from->wheel[0],
                            from->wheel[1]};
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++) next++->f = floats[i];
    next++->i = from->pointer_down;
    next++->i = word_of_flags(from->buttons);
    for (size_t key = 0; key < sizeof from->keys; key += 32) next++->i = word_of_flags(from->keys + key);
}

bool PREFIX_advance(PREFIX_scene *scene) {
    scene_graph *top = scene->graphs;
    scene_frame frame = {start_report(scene), scene->detail, scene->buffers, scene->frame, 0};
    for (int i = 0; i < PARAM_COUNT; i++)
        if (scene->unset[i]) return say(&frame.out, SCENE_PARAM_MISSING, scene->unset[i], top->path);
    fenv_t callers;
    bool ok = enter_exact_mode(&frame.out, &callers);
    fill_ambient(top->values.scalars, &scene->environment, scene->frame);
    ok = ok && scene_run_graph(&frame, top);
    fesetenv(&callers);
    if (ok) scene_commit(&frame, top);
    scene->frame += ok;
    for (int i = 0; i < SLOT_COUNT; i++) {
        scene_drop(&scene->slots[i].now);
        scene_drop(&scene->in[i]);
        scene_drop(&scene->out[i]);
    }
    return ok;
}

static bool take_input(PREFIX_scene *scene, int number, const void *data, ir_extent extent) {
    report out = start_report(scene);
    scene_input *input = &scene->inputs[number];
    const char *fault = extent_fault(extent, input->axes);
    if (!fault && !data && ir_extent_count(extent)) fault = "its data is NULL";
    if (fault) return say(&out, "input `%s`: %s", input->name, fault);
    return make_field(&out, &input->bound, extent, input->bytes, data);
}

// `kinds` has a letter for each scalar: b for a Bool, i for an Int, f for a Float, and w for one of 8 bytes.
static void take_param(PREFIX_scene *scene, int number, int first, const void *value, const char *kinds) {
    size_t offset = 0;
    for (scalar *next = scene->graphs->values.scalars + first; *kinds; kinds++, next++) {
        size_t bytes = *kinds == 'b' ? 1 : *kinds == 'w' ? 8 : 4;
        offset = (offset + bytes - 1) / bytes * bytes;
        next->u = 0;
        memcpy(next, (const u8 *)value + offset, bytes);
        if (*kinds == 'b' || *kinds == 'i') next->i = *kinds == 'i' ? next->low : next->u != 0;
        offset += bytes;
    }
    scene->unset[number] = NULL;
    scene->graphs->values.version++;
}

static PREFIX_result give_output(const PREFIX_scene *scene, int number) {
    job_field kept = scene->slots[slot_of_output[number]].kept;
    const int64_t *side = kept.extent.side;
    return kept.memory ? (PREFIX_result){kept.memory->data, side[0], side[1], side[2]} : (PREFIX_result){0};
}
