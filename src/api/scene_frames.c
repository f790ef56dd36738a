// scene_frames.c: the public calls that run frames. Outputs are copied to the caller's arrays between a frame's success
// and its commit, so an array of the wrong extent can still undo the frame, and a failure leaves the arrays alone.
#include "api/array.h"
#include "api/port.h"
#include "api/scene.h"

static bool run_frame(api_scene_call *c, scene_review review) {
    scene *placed = c->self->placed;
    const isobit_environment *environment = &c->self->environment;
    double time = environment->has_time ? environment->time : (double)placed->frame / environment->fps;
    c->self->ambient[FIELD_TIME] = api_float_scalar((float)time);
    return scene_run(placed, c->self->ambient, environment->realtime, review, &c->call.diags);
}

typedef struct {
    const scene_result *output;
    const isobit_array *array;
    ir_extent extent;
    size_t bytes;
    buffer *memory, *from; // over the array; once the frame has run
} destination;

typedef struct {
    api_scene_call on;
    int64_t frames;
    const isobit_named_array *given;
    size_t count;
    destination *destinations;
} run_call;

static const isobit_port *port_of(const run_call *c, const destination *to) {
    return &c->on.self->program->results[to->output->index];
}

static api_label label_of(const destination *to) { return api_label_of("output", to->output->name); }

static bool check_apart(run_call *c, const destination *to, const void *data, size_t bytes, const char *kind,
                        const char *name) {
    return !bytes_overlap(to->array->data, to->bytes, data, bytes)
           || diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "the arrays for output `%s` and %s `%s` overlap",
                        to->output->name, kind, name);
}

static bool check_overlaps(run_call *c, const destination *to) {
    for (const destination *earlier = c->destinations; earlier < to; earlier++)
        if (!check_apart(c, to, earlier->array->data, earlier->bytes, "output", earlier->output->name)) return false;
    const scene *placed = c->on.self->placed;
    VEC_EACH (input, placed->inputs) {
        buffer *memory = (*input)->bound.memory;
        if (!memory || !buffer_is_borrowed(memory)) continue;
        if (!check_apart(c, to, buffer_borrowed_address(memory), buffer_bytes(memory), "input", (*input)->name))
            return false;
    }
    return true;
}

static bool borrow(run_call *c, destination *to) {
    to->memory = (to->array->on_device ? buffer_borrow_from_device : buffer_borrow)(
        c->on.self->placed->owner, to->array->data, to->bytes, NULL, NULL, &c->on.call.diags);
    return api_hold(&c->on.call, to->memory);
}

static bool check_destination(run_call *c, const isobit_named_array *given, destination *to) {
    c->on.name = given->name;
    *to = (destination){.output = api_find_output(&c->on), .array = given->array};
    if (!to->output) return false;
    api_label what = label_of(to);
    const isobit_port *port = port_of(c, to);
    if (!api_array_extent(&c->on.call, to->array, port, what.text, &to->extent)) return false;
    to->bytes = (size_t)ir_extent_count(to->extent) * port->element->bytes;
    if (api_array_is_dense(to->array, to->output->shape->layout)) return check_overlaps(c, to) && borrow(c, to);
    return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "%s is %s, so it needs a dense, aligned array of dtype %s",
                     what.text, port->type, port->element->dtype);
}

static bool deliver(void *call) {
    run_call *c = call;
    for (destination *to = c->destinations; to < c->destinations + c->count; to++) {
        job_field value = scene_output_under_review(to->output);
        if (!ir_extent_equal(value.extent, to->extent)) {
            api_label what = label_of(to);
            return api_refuse_extent(call, to->array, port_of(c, to), what.text, value.extent);
        }
        to->from = value.memory;
        if (!to->array->on_device && !buffer_host(to->from, BUFFER_READ, &c->on.call.diags)) return false;
    }
    for (const destination *to = c->destinations; to < c->destinations + c->count; to++)
        if (!buffer_copy(to->memory, to->from, &c->on.call.diags)) return false;
    return true;
}

static bool check_destinations(run_call *c) {
    if (!api_require(&c->on.call, c->given, "destinations")) return false;
    c->destinations = NEW_ARRAY(api_scratch(&c->on.call), destination, c->count);
    for (size_t i = 0; i < c->count; i++)
        if (!check_destination(c, &c->given[i], &c->destinations[i])) return false;
    return true;
}

static bool run_frames(void *call) {
    run_call *c = call;
    if (c->frames < 1)
        return diag_fail(&c->on.call.diags, DIAG_ARGUMENT, "`frames` must be 1 or more, not %lld",
                         (long long)c->frames);
    if (c->count && !check_destinations(c)) return false;
    for (int64_t frame = 1; frame < c->frames; frame++)
        if (!run_frame(call, (scene_review){0})) return false;
    return run_frame(call, (scene_review){c->count ? deliver : NULL, c});
}

isobit_status isobit_scene_run_frames(isobit_scene *scene, int64_t frames, const isobit_named_array *destinations,
                                      size_t destination_count) {
    return api_scene_enter(run_frames, &(run_call){.on = {.self = scene}, frames, destinations, destination_count}.on);
}

isobit_status isobit_scene_run(isobit_scene *scene) { return isobit_scene_run_frames(scene, 1, NULL, 0); }

static bool decline(void *succeeded) {
    *(bool *)succeeded = true;
    return false;
}

static bool rehearse(void *call) {
    bool succeeded = false;
    run_frame(call, (scene_review){decline, &succeeded});
    return succeeded;
}

isobit_status isobit_scene_explain(isobit_scene *scene, isobit_observer *observe, void *user) {
    if (!scene) return ISOBIT_ERROR_ARGUMENT;
    api_observer usual = scene->observer;
    isobit_scene_observe(scene, observe, user);
    isobit_status status = api_scene_enter(rehearse, &(api_scene_call){.self = scene});
    isobit_scene_observe(scene, usual.observe, usual.user);
    return status;
}
