// lower.c: picks the lowering for a step, and orders the passes that make a variant of a launch.
#include "lower/lowering.h"
#include "lower/variant.h"
#include "passes/passes.h"

static void lower_stage(lowering *self, const plan_stage *stage) {
    switch (stage->kernel->mode) {
    case IR_MODE_MAP: lower_map(self, stage); break;
    case IR_MODE_GROUP: lower_group(self, stage); break;
    case IR_MODE_REDUCE: lower_reduce(self, stage); break;
    case IR_MODE_SCAN: (ir_scans_lines(stage->kernel) ? lower_lines : lower_scan)(self, stage); break;
    case IR_MODE_PREFIX: lower_prefix(self, stage); break;
    case IR_MODE_SCATTER: lower_scatter(self, stage); break;
    case IR_MODE_RANK: lower_rank(self, stage); break;
    case IR_MODE_GRID: lower_grid(self, stage); break;
    }
}

static const char *keep_text(arena *memory, const char *text) { return text ? text_format(memory, "%s", text) : NULL; }

// Lowering leaves many times more behind than it makes, and a plan may have thousands of steps.
static lower_step *keep_step(arena *memory, const lower_step *made) {
    lower_step *step = NEW(memory, lower_step);
    *step = (lower_step){.setup = ir_keep(memory, made->setup),
                         .notes = keep_text(memory, made->notes),
                         .refusal = keep_text(memory, made->refusal),
                         .kernel = made->kernel,
                         .node = made->node};
    VEC_EACH (param, made->params) VEC_PUSH(memory, &step->params, *param);
    VEC_EACH (buffer, made->buffers) VEC_PUSH(memory, &step->buffers, *buffer);
    VEC_EACH (each, made->launches) {
        lower_launch launch = *each;
        launch.code = ir_keep(memory, launch.code);
        launch.notes = keep_text(memory, launch.notes);
        VEC_PUSH(memory, &step->launches, launch);
    }
    return step;
}

lower_step *lower(arena *kept, const plan *planned, const plan_step *step, const lower_target *target) {
    arena *memory = arena_new(kept);
    const plan_stage *last = step->stages.items[step->stages.count - 1];
    lowering self = {.memory = memory,
                     .planned = planned,
                     .target = target,
                     .step = NEW(memory, lower_step),
                     .host = ir_builder_new(memory),
                     .code = ir_builder_new(memory)};
    self.step->kernel = last->kernel;
    self.step->node = last->node;
    if (target->is_gpu)
        lower_for_gpu(&self, step);
    else if (step->tiling)
        lower_tiles(&self, step);
    else if (plan_sorts(last))
        lower_rank(&self, last);
    else if (last->ranking)
        lower_compaction(&self, last);
    else
        lower_stage(&self, last);
    self.step->setup = ir_optimize(memory, self.host.function);
    lower_step *lowered = keep_step(kept, self.step);
    arena_free(memory);
    return lowered;
}

static const ir_function *split_likely_cases(arena *memory, const ir_function *code, const ir_kernel *kernel) {
    if (kernel->in_lockstep) code = ir_optimize(memory, lower_split_inner_groups(memory, ir_optimize(memory, code)));
    return lower_split_short_loops(memory, code, false);
}

// A test that differs between threads would keep them from staging or sharing a loop.
static const ir_function *split_likely_cases_on_gpu(arena *memory, const ir_function *code, lower_block block) {
    if (block.splits_at_ends) code = lower_split_inner_tiles(memory, ir_optimize(memory, code));
    return block.has_helpers || (block.columns && block.staged_bytes) ? code
                                                                      : lower_split_short_loops(memory, code, true);
}

lower_variant lower_variant_new(arena *memory, const lower_step *step, const lower_launch *launch, const ir_fact *facts,
                                lower_checking checking) {
    lower_variant variant = {.checking = checking};
    bool is_gpu = launch->lanes, is_tuned = !is_gpu && checking != LOWER_EXACT;
    const ir_function *code = ir_specialize(memory, launch->code, facts);
    if (is_gpu && checking != LOWER_EXACT) code = split_likely_cases_on_gpu(memory, code, launch->block);
    if (is_gpu) code = lower_strip_loops(memory, code);
    if (is_tuned) code = split_likely_cases(memory, lower_turn_folds(memory, code), step->kernel);
    code = lower_checks(memory, code, step->kernel, launch, &variant); // while loops are still marked
    code = ir_optimize(memory, code);                                  // makes the flags values
    if (!is_gpu && ir_contains(&code->body, IR_BARRIER)) {
        code = ir_optimize(memory, lower_split_at_barriers(memory, code));
        if (is_tuned) code = ir_prune(memory, lower_rearrange(memory, code));
    }
    if (is_tuned && step->kernel->mode == IR_MODE_GRID) code = ir_prune(memory, lower_join_records(memory, code));
    if (is_tuned && step->kernel->mode == IR_MODE_MAP) code = lower_split_records(memory, code);
    if (is_tuned) code = lower_hoist_shared_work(memory, code);
    if (launch->block.columns) code = ir_optimize(memory, lower_jam(memory, code, launch));
    if (launch->block.has_helpers) code = lower_share_trips(memory, code, launch);
    if (launch->block.loading == LOWER_TURNED) code = lower_turn_rows(memory, code, launch);
    if (launch->block.columns || launch->block.loading != LOWER_AS_NEEDED)
        code = lower_load_ahead(memory, code, launch);
    if (is_gpu) code = lower_speculate(memory, code);
    variant.code = code;
    return variant;
}
