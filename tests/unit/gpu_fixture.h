// gpu_fixture.h: runs launches that are built by hand on each GPU present.
#pragma once

#include "backend/gpu/gpu.h"
#include "ir/builder.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LANES = 64 };

typedef struct {
    arena *memory;
    const backend *driver;
    device *gpu;
    gpu_flag *flag;
    diag_list diags;
} bench;

static inline void require(const bench *self, bool ok) {
    if (!ok) fail_msg("%s", diag_text(&self->diags));
}

static inline void on_each_gpu(void (*test)(bench *)) {
    const backend *drivers[] = {&cuda_backend, &opencl_backend};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        bench self = {.memory = arena_new(NULL), .driver = drivers[i]};
        if ((self.gpu = self.driver->open(self.memory, 0, &(lower_target){0}, &self.diags))) {
            found = true;
            require(&self, (self.flag = gpu_flag_new(self.memory, self.gpu, &self.diags)));
            test(&self);
        }
        diag_clear(&self.diags);
        arena_free(self.memory);
    }
    if (!found) skip();
}

static inline const program *compile(bench *self, const ir_builder *b) {
    const program *compiled =
        self->driver->compile(self->gpu, self->memory, &(launch_source){b->function, LANES, NULL}, &self->diags);
    require(self, compiled && gpu_build(self->memory, &compiled, 1, &self->diags));
    return compiled;
}

// Buffer 0 starts as `in`, and buffer 1 as `out`, which gets it back. Returns whether the flag was raised.
static inline bool run(bench *self, const program *compiled, int64_t tasks, const void *in, size_t in_bytes, void *out,
                       size_t out_bytes) {
    static atomic_bool never_cancelled;
    diag_list *diags = &self->diags;
    void *blocks[] = {gpu_take(self->gpu, in_bytes, diags), gpu_take(self->gpu, out_bytes, diags)};
    gpu_verdict verdict = {0};
    require(self, blocks[0] && blocks[1] && gpu_upload(blocks[0], in, in_bytes, diags)
                      && gpu_upload(blocks[1], out, out_bytes, diags)
                      && self->driver->run(self->gpu, compiled,
                                           &(launch_args){tasks, .buffers = blocks, .flag = self->flag}, diags)
                      && gpu_collect(self->flag, &never_cancelled, &verdict, diags)
                      && gpu_download(out, blocks[1], out_bytes, diags));
    gpu_give(blocks[0]);
    gpu_give(blocks[1]);
    return verdict.launch;
}

static inline const ir_array *array_of(ir_builder *b, ir_space space, uint32_t index, ir_layout layout) {
    return ir_array_new(b, (ir_array){.space = space, .layout = layout, .index = index, .length = LANES});
}

static inline ir_region begin_elements(ir_builder *b) {
    ir_value *first = ir_binary_int(b, IR_MUL, ir_query(b, IR_TASK, IR_I64, 0, 0), LANES);
    return ir_begin_foreach(b, first, ir_binary_int(b, IR_ADD, first, LANES));
}
