// placement.c: estimates a batch's time on each side, with the copies that it would need every time. Moving to the GPU
// also costs something once: starting it, compiling, and copying the buffers that then stay. So batches run on the CPU
// until the time lost there would have paid for the move, which is never much worse than having known the future.
#include "runtime/placement.h"

#include "analysis/workload.h"

// Rough rates of a present server. Only the first run on each side goes by them alone.
#define CPU_OPS_PER_LANE 2e9
#define CPU_BYTES_PER_WORKER 1e10
#define CPU_MOST_BYTES 8e10
#define GPU_OPS_PER_THREAD 2e8
#define GPU_THREADS 1e5
#define GPU_BYTES 1.5e12
#define LINK_BYTES 1e10
#define COPY_SECONDS 1e-5
#define WAIT_SECONDS 1e-5
#define LAUNCH_SECONDS 3e-6
#define NOISE_SECONDS 5e-5 // a time below this says little of a larger job
#define START_SECONDS 0.3
#define COMPILE_SECONDS 0.05

typedef struct {
    double work;        // as estimated for the latest batch
    double scale;       // the time that was measured, over the estimate
    double scaled_work; // the estimate at that time, or 0
    unsigned runs;
} side;

struct placement {
    const ir_workload **workloads; // per node
    side sides[2];                 // the CPU, the GPU
    double bytes, no_room_bytes;   // of the latest batch; of the least that did not fit, or 0
    double fetched_seconds;        // in copying to the host what a run on the GPU has left
};

static struct placement *placement_new(session *self) {
    const plan_graph *graph = &self->jobs.graph;
    struct placement *made = NEW(self->compiled, struct placement);
    made->workloads = NEW_ARRAY(self->compiled, const ir_workload *, graph->nodes.count);
    made->sides[0].scale = made->sides[1].scale = 1;
    table known = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const ir_kernel *kernel = graph->nodes.items[i].kernel;
        void **slot = table_slot(self->compiled, &known, &kernel, sizeof kernel);
        if (!*slot) *slot = ir_workload_new(self->compiled, &kernel->body->body);
        made->workloads[i] = *slot;
    }
    return made;
}

typedef struct {
    const batch *jobs;
    const plan_node *node;
} occasion;

static bool answer(const ir_value *query, void *context, ir_scalar *value) {
    const occasion *self = context;
    const plan_graph *graph = &self->jobs->graph;
    const ir_extent *extents = self->jobs->extents.items;
    if (query->op == IR_PARAM) *value = graph->scalars.items[self->node->first_param + query->index];
    if (query->op == IR_DOMAIN) value->i = extents[self->node->domain].side[query->index];
    if (query->op == IR_EXTENT)
        value->i = extents[plan_port_extent(plan_ports(graph, self->node)[query->index])].side[query->part];
    return query->op == IR_PARAM || query->op == IR_DOMAIN || query->op == IR_EXTENT;
}

static double bytes_of_node(const batch *jobs, const plan_node *node) {
    double bytes = 0;
    for (size_t i = 0; i < node->kernel->ports.count; i++) {
        plan_port port = plan_ports(&jobs->graph, node)[i];
        bytes += (double)buffer_bytes(jobs->buffers.items[plan_port_field(port)]);
    }
    return bytes;
}

static void estimate_work(const session *self, compiled_graph *graph) {
    struct placement *placed = graph->placed;
    const batch *jobs = &self->jobs;
    const lower_target *cpu = &runtime_cpu(self->owner)->target;
    double on_cpu = 0, on_gpu = graph->works_in_place ? 0 : WAIT_SECONDS;
    for (size_t i = 0; i < jobs->graph.nodes.count; i++) {
        const plan_node *node = &jobs->graph.nodes.items[i];
        const int64_t *sides = jobs->extents.items[node->domain].side;
        double elements = MAX((double)sides[0] * (double)sides[1] * (double)sides[2], 1),
               bytes = bytes_of_node(jobs, node);
        double ops = elements * ir_workload_ops(placed->workloads[i], answer, &(occasion){jobs, node});
        if (node->kernel->mode == IR_MODE_SCAN) { // stays on the CPU either way
            on_cpu += ops / CPU_OPS_PER_LANE;
            on_gpu += ops / CPU_OPS_PER_LANE + 2 * COPY_SECONDS + bytes / LINK_BYTES;
            continue;
        }
        on_cpu += MAX(ops / (MIN(elements, cpu->workers * cpu->lanes) * CPU_OPS_PER_LANE),
                      bytes / MIN(cpu->workers * CPU_BYTES_PER_WORKER, CPU_MOST_BYTES));
        on_gpu += LAUNCH_SECONDS + MAX(ops / (MIN(elements, GPU_THREADS) * GPU_OPS_PER_THREAD), bytes / GPU_BYTES);
    }
    placed->sides[0].work = on_cpu;
    placed->sides[1].work = on_gpu;
}

static double copy_seconds(size_t bytes) { return bytes ? COPY_SECONDS + (double)bytes / LINK_BYTES : 0; }

typedef struct {
    double cpu, gpu, move;
    bool has_device_memory;
} costs;

static costs add_copies(const session *self, compiled_graph *graph) {
    struct placement *placed = graph->placed;
    const runtime_device *gpu = runtime_gpu(self->owner);
    const side *sides = placed->sides;
    double gpu_scale = sides[1].runs ? sides[1].scale : MAX(1, sides[0].scale / 4); // work that was missed is on both
    costs found = {sides[0].work * sides[0].scale, sides[1].work * gpu_scale + placed->fetched_seconds, 0, false};
    placed->bytes = 0;
    VEC_EACH (memory, self->jobs.buffers) {
        double upload = copy_seconds(buffer_bytes_to_upload(*memory, gpu ? gpu->handle : NULL));
        if (buffer_is_changeable(*memory))
            found.gpu += graph->works_in_place ? 2 * upload : upload;
        else
            found.move += upload;
        found.cpu += copy_seconds(buffer_bytes_to_download(*memory));
        found.has_device_memory |= buffer_is_from_device(*memory);
        placed->bytes += (double)buffer_bytes(*memory);
    }
    if (!gpu) found.move += START_SECONDS;
    if (!graph->schedules[SCHEDULE_GPU]) found.move += COMPILE_SECONDS;
    return found;
}

// What the host has fetched since the last batch on the GPU is a cost of running that one there.
static void charge_fetches(session *self) {
    const runtime_device *gpu = runtime_gpu(self->owner);
    size_t downloaded = gpu ? gpu_downloaded_bytes(gpu->handle) : 0;
    if (self->last_on_gpu) {
        double *seconds = &self->last_on_gpu->placed->fetched_seconds;
        *seconds += (copy_seconds(downloaded - self->downloaded_bytes) - *seconds) / 4;
    }
    self->downloaded_bytes = downloaded;
    self->last_on_gpu = NULL;
}

// Returns why the batch stays on the CPU, or NULL.
static const char *weigh(session *self, const struct placement *placed, costs found) {
    if (placed->no_room_bytes && placed->bytes >= placed->no_room_bytes) return "the GPU is out of memory";
    if (found.has_device_memory) return NULL;
    self->forgone_seconds = MAX(0, self->forgone_seconds + found.cpu - found.gpu);
    if (found.cpu <= found.gpu) return "the work would not repay a GPU's launches and copies";
    if (self->forgone_seconds < found.move) return "the work so far would not repay moving to a GPU";
    self->forgone_seconds = MIN(self->forgone_seconds - found.move, COMPILE_SECONDS);
    return NULL;
}

bool placement_prefers_gpu(session *self, compiled_graph *graph) {
    static const char no_gpu[] = "there is no GPU to use";
    if (!runtime_is_automatic(self->owner)) return runtime_gpu(self->owner);
    self->choice = no_gpu;
    if (!runtime_may_have_gpu(self->owner)) return false;
    if (!graph->placed) graph->placed = placement_new(self);
    charge_fetches(self);
    estimate_work(self, graph);
    costs found = add_copies(self, graph);
    self->choice = weigh(self, graph->placed, found);
    if (!self->choice && !runtime_start_gpu(self->owner)) self->choice = no_gpu;
    if (self->choice) return false;
    self->choice = found.has_device_memory ? "its data is on the GPU" : "the GPU is faster, with its copies";
    self->last_on_gpu = graph;
    return true;
}

// The first run on each side is slowed by fresh memory, so the second counts too; then only a change of size does.
bool placement_wants_time(const compiled_graph *graph, bool on_gpu) {
    if (!graph->placed) return false;
    const side *own = &graph->placed->sides[on_gpu];
    return own->runs < 2 || own->work > 2 * own->scaled_work || 2 * own->work < own->scaled_work;
}

void placement_note_time(compiled_graph *graph, bool on_gpu, double seconds) {
    side *own = &graph->placed->sides[on_gpu];
    double scale = (seconds + NOISE_SECONDS) / (own->work + NOISE_SECONDS);
    own->scale = own->runs++ ? scale : MIN(scale, MAX(1, scale / 2));
    own->scaled_work = own->work;
}

void placement_note_no_room(compiled_graph *graph) { graph->placed->no_room_bytes = graph->placed->bytes; }
