
// ---- The functions of the header ----

struct PREFIX_scene {
    evaluator core;
    PREFIX_environment environment;
    cell cells[PORT_COUNT + 1];
    u8 *buffers[PORT_COUNT + 2];
    scalar scalars[SCALAR_COUNT];
    progress nodes[NODE_COUNT + 1];
    const char *unset[PARAM_COUNT + 1]; // the name of each param that still needs a value
    char message[ERROR_BYTES];
};

PREFIX_scene *PREFIX_new(void) {
    PREFIX_scene *scene = calloc(1, sizeof *scene);
    if (!scene) return NULL;
    scene->core =
        (evaluator){all_ports, scene->cells, scene->buffers, scene->scalars, scene->nodes, {.text = scene->message}, 0};
    scene->environment = (PREFIX_environment){.fps = 60, .rate = 48000, .scale = 1};
    for (int i = 0; defaults[i].scalar != NONE; i++) scene->scalars[defaults[i].scalar].u = defaults[i].bits;
    memcpy(scene->unset, without_default, sizeof scene->unset);
    return scene;
}

void PREFIX_reset(PREFIX_scene *scene) {
    for (int at = 0; at < PORT_COUNT; at++) {
        hold(&scene->cells[at].kept, NULL);
        if (!all_ports[at].is_given) hold(&scene->cells[at].saved, NULL);
    }
    memset(scene->nodes, 0, sizeof scene->nodes);
    scene->core.out.frame = 0;
}

void PREFIX_free(PREFIX_scene *scene) {
    if (!scene) return;
    PREFIX_reset(scene);
    for (int at = 0; at < PORT_COUNT; at++) hold(&scene->cells[at].saved, NULL);
    free(scene);
}

const char *PREFIX_error(const PREFIX_scene *scene) { return scene->message; }
PREFIX_environment *PREFIX_surroundings(PREFIX_scene *scene) { return &scene->environment; }

static report *start_report(PREFIX_scene *scene) {
    scene->message[0] = 0;
    scene->core.out.length = 0;
    return &scene->core.out;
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
    report *out = start_report(scene);
    for (int i = 0; i < PARAM_COUNT; i++)
        if (scene->unset[i]) return say(out, FRAME_PARAM_MISSING, scene->unset[i], top.path);
    fenv_t callers;
    bool ok = enter_exact_mode(out, &callers);
    fill_ambient(scene->scalars + top.first_value, &scene->environment, out->frame);
    ok = ok && run_graph(&scene->core, &top, NULL);
    fesetenv(&callers);
    if (ok) commit(&scene->core, &top);
    out->frame += ok;
    for (cell *each = scene->cells; each < scene->cells + PORT_COUNT; each++) {
        hold(&each->now, NULL);
        hold(&each->in, NULL);
        hold(&each->out, NULL);
    }
    return ok;
}

static bool take_input(PREFIX_scene *scene, int at, const void *data, const i64 *side) {
    report *out = start_report(scene);
    const char *fault = extent_fault(side, all_ports[at].axes);
    if (!fault && !data && count_of(side)) fault = "its data is NULL";
    if (fault) return say(out, "input `%s`: %s", all_ports[at].name, fault);
    return make_field(out, &scene->cells[at].saved, side, all_ports[at].bytes, data);
}

// `kinds` has a letter for each scalar: b for a Bool, i for an Int, f for a Float, and w for one of 8 bytes.
static void take_param(PREFIX_scene *scene, int number, int first, const void *value, const char *kinds) {
    size_t offset = 0;
    for (scalar *next = scene->scalars + first; *kinds; kinds++, next++) {
        size_t bytes = *kinds == 'b' ? 1 : *kinds == 'w' ? 8 : 4;
        offset = (offset + bytes - 1) / bytes * bytes;
        next->u = 0;
        memcpy(next, (const u8 *)value + offset, bytes);
        if (*kinds == 'b' || *kinds == 'i') next->i = *kinds == 'i' ? next->low : next->u != 0;
        offset += bytes;
    }
    scene->unset[number] = NULL;
}

static PREFIX_result give_output(const PREFIX_scene *scene, int at) {
    const field *kept = scene->cells[at].kept;
    return kept ? (PREFIX_result){kept->data, kept->side[0], kept->side[1], kept->side[2]} : (PREFIX_result){0};
}
