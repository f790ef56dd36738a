// until.c: the passes of a node that stops itself. On the CPU each pass is tested as it ends, which costs nothing.
// A GPU would idle meanwhile, so there passes run ahead in a window and are tested together. A repeated node has no
// state, so a window that went too far, or failed, can be run again from its start: no pass past the last can show.
#include "scene/graph.h"

enum {
    FEWEST_AHEAD = 4,
    PASSES_PER_GUESS = 8,     // a window is at most this part of the passes so far, which bounds the work that is lost
    WATCHED_BYTES = 64 << 20, // that a window may hold
};

typedef struct {
    scene_frame frame;
    scene_node *node;
    const scene_values *values;
    int64_t row, first, count;
} window;

void scene_window_drop(scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) scene_drop(&node->window->start[i]);
    for (size_t i = 0; i < SCENE_MOST_AHEAD; i++) scene_drop(&node->window->watched[i]);
}

static bool run_window(scene_frame *frame, const window *self) {
    scene_node *node = self->node;
    for (int64_t i = 0; i < self->count; i++) {
        if (i) scene_carry(node);
        if (!scene_run_pass(frame, node, self->values, self->first + i)) return false;
        scene_hold(&node->window->watched[i], node->out[node->until_port]);
    }
    return true;
}

// Sets `last` to the window's first pass that asks to stop, or to its count.
static bool find_last(scene_frame *frame, const window *self, int64_t *last) {
    const scene_node *node = self->node;
    for (*last = 0; *last < self->count; ++*last) {
        job_field watched = node->window->watched[*last];
        const void *data = scene_read(frame, watched, true);
        if (!data) return false;
        if (!scene_row_is_zero(&node->until, data, watched.extent, self->row)) break;
    }
    return true;
}

static bool attempt_window(void *context) {
    window *self = context;
    return run_window(&self->frame, self);
}

static void rewind_window(scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        scene_move(&node->in[i], &node->window->start[i]);
        scene_drop(&node->out[i]);
    }
    scene_window_drop(node);
    if (node->inner) scene_roll_back(node->inner);
}

// The queue must be empty, so that a failure is the window's own. That is not reported: the window is rewound.
static bool run_ahead(const scene_frame *frame, window *self) {
    scene_node *node = self->node;
    for (uint32_t i = 0; i < node->port_count; i++) scene_hold(&node->window->start[i], node->in[i]);
    diag_list failure = {0};
    self->frame = *frame;
    self->frame.diags = &failure;
    self->frame.scratch = NULL;
    bool ok = scene_attempt(&self->frame, attempt_window, self);
    diag_clear(&failure);
    if (!ok) rewind_window(node);
    return ok;
}

// A power of two, so that few plans serve all windows.
static int64_t next_count(const window *self) {
    size_t bytes = buffer_bytes(self->node->out[self->node->until_port].memory);
    int64_t count = FEWEST_AHEAD;
    while (count < SCENE_MOST_AHEAD && 2 * count * PASSES_PER_GUESS <= self->first
           && 2 * (size_t)count * bytes <= WATCHED_BYTES)
        count *= 2;
    return count;
}

bool scene_run_until(scene_frame *frame, scene_node *node, const scene_values *values, int64_t row, int64_t times) {
    bool runs_ahead = runtime_gpu(frame->owner);
    // Nodes before this one are planned apart, so that the first pass has the plan of all the others.
    if (!queue_finish(frame->jobs, frame->diags)) return false;
    window self = {.node = node, .values = values, .row = row, .count = runs_ahead ? FEWEST_AHEAD : 1};
    for (;;) {
        self.count = MIN(self.count, times - self.first);
        if (self.count > 1 && !run_ahead(frame, &self)) {
            runs_ahead = false;
            self.count = 1;
        }
        int64_t last;
        if ((self.count == 1 && !run_window(frame, &self)) || !find_last(frame, &self, &last)) return false;
        if (last + 1 < self.count) {
            rewind_window(node);
            self.count = last + 1;
            if (!run_window(frame, &self)) return false;
        }
        scene_window_drop(node);
        self.first += self.count;
        if (last < self.count || self.first == times) return true;
        if (runs_ahead) self.count = next_count(&self);
        scene_carry(node);
    }
}
