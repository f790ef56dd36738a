// scene.c: the life of a scene: what its caller sets between frames, and each frame from attempt to commit.
#include "scene/graph.h"

#include <string.h>

typedef struct {
    const field_scene *source;
    runtime *owner;
    diag_list *diags;
    arena *memory;
    scene *made;
} creation;

static bool create(void *context) {
    creation *request = context;
    request->memory = arena_new(NULL);
    scene *self = request->made = NEW(request->memory, scene);
    self->memory = request->memory;
    self->owner = request->owner;
    self->source = request->source;
    return scene_place(self, request->diags) && (self->jobs = queue_new(self->owner, request->diags));
}

scene *scene_new(const field_scene *source, runtime *owner, diag_list *diags) {
    creation request = {.source = source, .owner = owner, .diags = diags};
    if (diag_guard(diags, create, &request)) return request.made;
    arena_free(request.memory);
    return NULL;
}

static void free_queues(scene_graph *graph) {
    SCENE_EACH_NODE (node, graph) {
        if (node->async) queue_free(node->async->jobs);
        if (node->inner) free_queues(node->inner);
    }
}

void scene_free(scene *self) {
    if (!self) return;
    scene_reset(self);
    VEC_EACH (input, self->inputs) scene_drop(&(*input)->bound);
    free_queues(self->top);
    queue_free(self->jobs);
    arena_free(self->memory);
}

static void *find(const table *names, const char *name) { return table_find(names, name, strlen(name)); }

scene_input *scene_find_input(const scene *self, const char *name) { return find(&self->input_names, name); }
scene_param *scene_find_param(const scene *self, const char *name) { return find(&self->param_names, name); }
scene_result *scene_find_result(const scene *self, const char *name) { return find(&self->result_names, name); }
scene_cell *scene_find_cell(const scene *self, const char *name) { return find(&self->cell_names, name); }

static bool holds_same(job_field a, job_field b, diag_list *diags) {
    if (!a.memory || !ir_extent_equal(a.extent, b.extent)) return false;
    const void *first = buffer_host(a.memory, BUFFER_READ, diags), *second = buffer_host(b.memory, BUFFER_READ, diags);
    return first && second && !memcmp(first, second, buffer_bytes(a.memory));
}

// A sub-scene's input may lie inside an `async` node, whose runs read it at any time and with no ticket's copy.
bool scene_bind(scene *self, scene_input *input, job_field value, diag_list *diags) {
    if (input->placer && holds_same(input->bound, value, diags)) return true; // so the runs can go on
    job_field held = {buffer_retain(value.memory), value.extent};
    if (input->placer && !scene_own(self->owner, &held, diags)) {
        scene_drop(&held);
        return false;
    }
    scene_async_pause_around(input->placer);
    scene_move(&input->bound, &held);
    return true;
}

void scene_set_param(scene *self, scene_param *param, const ir_scalar *scalars) {
    scene_values *values = &self->top->values;
    size_t bytes = param->layout.count * sizeof *scalars;
    param->given = true;
    if (!memcmp(values->scalars + param->source->first, scalars, bytes)) return;
    memcpy(values->scalars + param->source->first, scalars, bytes);
    values->version++;
}

void scene_request(scene *self, scene_result *result) {
    result->requested = true;
    if (result->slot->shown) return;
    if (self->planned) scene_async_pause(self->top); // runs follow the plan, which is about to change
    self->planned = false;
    result->slot->shown = true;
}

const ir_scalar *scene_param_value(const scene *self, const scene_param *param, diag_list *diags) {
    if (param->given || param->source->initial) return self->top->values.scalars + param->source->first;
    diag_fail(diags, DIAG_ARGUMENT, SCENE_PARAM_MISSING, param->source->name, self->source->path);
    return NULL;
}

static bool check_params(const scene *self, diag_list *diags) {
    VEC_EACH (param, self->params)
        if (!scene_param_value(self, *param, diags)) return false;
    return true;
}

typedef struct {
    scene_frame frame;
    scene_graph *top;
} top_frame;

static bool run_top(void *context) {
    top_frame *run = context;
    return scene_run_graph(&run->frame, run->top);
}

bool scene_run(scene *self, const ir_scalar *ambient, bool realtime, scene_review review, diag_list *diags) {
    if (!check_params(self, diags)) return false;
    if (!self->planned) scene_plan(self->top);
    self->planned = true;
    memcpy(self->top->values.scalars, ambient, FIELD_AMBIENT_COUNT * sizeof *ambient);
    top_frame run = {{self->owner, self->jobs, &self->cancelled, self->frame, realtime, .diags = diags}, self->top};
    if (scene_attempt(&run.frame, run_top, &run)
        && (!review.accept || diag_guard(diags, review.accept, review.context))) {
        scene_commit(&run.frame, self->top);
        self->frame++;
        return true;
    }
    scene_roll_back(self->top);
    // A run's failure is reported once, and then the node is free to start another.
    for (scene_node *node = run.frame.failed_run; node; node = node->async->cause) scene_async_discard(node);
    return false;
}

job_field scene_result_value(const scene_result *result) { return result->slot->kept; }
job_field scene_output_under_review(const scene_result *output) { return output->slot->now; }

void scene_forget_results(scene *self) {
    SCENE_EACH_KEPT (slot, self->top)
        if (!slot->remembered) scene_drop(&slot->kept);
}

void scene_cancel(scene *self) {
    atomic_store(&self->cancelled, true);
    queue_cancel(self->jobs);
}

void scene_resume(scene *self) {
    atomic_store(&self->cancelled, false);
    queue_resume(self->jobs);
}

void scene_reset(scene *self) {
    scene_async_pause(self->top);
    VEC_EACH (cell, self->cells) scene_drop((*cell)->value);
    VEC_EACH (result, self->results) scene_drop(&(*result)->slot->kept);
    self->frame = 0;
}

void scene_set_state(scene *self, int64_t frame, const job_field *values) {
    scene_reset(self);
    VEC_EACH (cell, self->cells) scene_hold((*cell)->value, values[(*cell)->index]);
    self->frame = frame;
}

static void adopt_settings(scene *self, const scene *old) {
    VEC_EACH (was, old->inputs) {
        scene_input *input = scene_find_input(self, (*was)->name);
        if (input && field_shapes_match(&input->source->shape, &(*was)->source->shape))
            scene_hold(&input->bound, (*was)->bound);
    }
    VEC_EACH (was, old->params) {
        scene_param *param = scene_find_param(self, (*was)->source->name);
        if (param && (*was)->given && ir_layout_equal(param->layout, (*was)->layout))
            scene_set_param(self, param, old->top->values.scalars + (*was)->source->first);
    }
    VEC_EACH (was, old->results) {
        scene_result *result = scene_find_result(self, (*was)->name);
        if (result && (*was)->requested) scene_request(self, result);
    }
}

void scene_adopt(scene *self, const scene *old) {
    adopt_settings(self, old);
    VEC_EACH (was, old->cells) {
        scene_cell *cell = scene_find_cell(self, (*was)->name);
        if (cell && field_shapes_match(cell->shape, (*was)->shape)) scene_hold(cell->value, *(*was)->value);
    }
    self->frame = old->frame;
}
