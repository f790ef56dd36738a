// cpu.c: the CPU back end: compiles a launch through the vectoriser, and deals its tasks out to the thread pool.
#include "backend/cpu/call.h"
#include "backend/pool.h"

#include <sched.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    MOST_WORKERS = 256,
    ASSUMED_CACHE_BYTES = 16 << 20,
    SPINS_BEFORE_YIELDING = 2000,
    SPARE_STACK_BYTES = 1 << 20, // any thread has this; code that may need more gets a stack of its own
};

struct device {
    cpu_target target;
    unsigned workers;
    size_t cache_bytes;
};

struct program {
    cpu_code *code;
    size_t scratch_bytes, stack_bytes; // the stack, if it needs one, is the end of the scratch
    bool takes_turns;
};

// Each worker starts on a run of its own, the same from frame to frame, so that its cache already holds the data.
typedef struct {
    _Alignas(CPU_CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} supply;

typedef struct {
    cpu_call call; // first, so that a call back can find the rest
    cpu_entry *entry;
    char *scratch;
    size_t scratch_bytes, stack_bytes;
    unsigned supply_count;
    supply *supplies;
    _Alignas(CPU_CACHE_LINE) _Atomic int64_t turn;
    atomic_flag failing;
} execution;

static device *cpu_open(arena *memory, unsigned threads, lower_target *target, diag_list *diags) {
    device *self = NEW(memory, device);
    if (!cpu_target_choose(&self->target, diags)) return NULL;
    self->workers = MIN(threads ? threads : pool_available_cores(), MOST_WORKERS);
    long cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    self->cache_bytes =
        cache_bytes > 0 ? MIN((size_t)cache_bytes, 2 * (size_t)ASSUMED_CACHE_BYTES) : ASSUMED_CACHE_BYTES;
    *target = (lower_target){.workers = self->workers,
                             .lanes = self->target.lanes,
                             .registers = self->target.registers,
                             .masks_loads = self->target.isa == CPU_ISA_AVX512 || self->target.isa == CPU_ISA_AVX2};
    target->description = text_format(memory, "%u thread%s, %s (%u lanes)", self->workers,
                                      self->workers == 1 ? "" : "s", self->target.name, self->target.lanes);
    return self;
}

typedef struct {
    arena *memory;
    const ir_function *function;
    const cpu_target *target;
} source;

static void generate(void *context, LLVMModuleRef module, const char *entry) {
    const source *from = context;
    cpu_vectorize(from->memory, from->function, from->target, module, entry);
}

static void release_code(void *code) { cpu_code_free(code); }

static program *cpu_compile(device *self, arena *memory, const launch_source *launch, diag_list *diags) {
    const ir_function *function = launch->function;
    const text_buffer *text = launch->text;
    cpu_code *code = cpu_code_load(&self->target, text->data, text->length, generate,
                                   &(source){text->memory, function, &self->target}, diags);
    if (!code) return NULL;
    arena_defer(memory, release_code, code);
    program *made = NEW(memory, program);
    size_t frame_bytes = cpu_code_stack_bytes(code);
    size_t stack_bytes = frame_bytes < SPARE_STACK_BYTES ? 0 : (frame_bytes + SPARE_STACK_BYTES) & -CPU_CACHE_LINE;
    *made = (program){code, cpu_scratch_bytes(function, &self->target) + stack_bytes, stack_bytes,
                      ir_contains(&function->body, IR_WAIT_TURN)};
    return made;
}

static void spin(unsigned *spins) {
    if (++*spins > SPINS_BEFORE_YIELDING) sched_yield();
}

// Cancelling writes the key without the lock, so it is exchanged rather than stored.
static void fail(cpu_call *call, int64_t key, int64_t site, int64_t first, int64_t second) {
    execution *run = (execution *)call;
    launch_status *status = call->status;
    int64_t least = atomic_load(&status->key);
    if (key >= least) return;
    for (unsigned spins = 0; atomic_flag_test_and_set(&run->failing);) spin(&spins);
    while (key < least && !atomic_compare_exchange_weak(&status->key, &least, key)) continue;
    if (key < least) status->site = site, status->operands[0] = first, status->operands[1] = second;
    atomic_flag_clear(&run->failing);
}

static void wait_turn(cpu_call *call, int64_t task) {
    for (unsigned spins = 0; atomic_load_explicit(&((execution *)call)->turn, memory_order_acquire) != task;)
        spin(&spins);
}

static void pass_turn(cpu_call *call, int64_t task) {
    atomic_store_explicit(&((execution *)call)->turn, task + 1, memory_order_release);
}

// A task that has been taken always runs, because later ones may wait for its turn.
static void work(void *context, unsigned worker) {
    execution *run = context;
    void *scratch = run->scratch + worker * run->scratch_bytes;
    for (unsigned i = 0; i < run->supply_count; i++) {
        supply *from = &run->supplies[(worker + i) % run->supply_count];
        while (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end
               && atomic_load_explicit(&run->call.status->key, memory_order_relaxed) >= 0) {
            int64_t task = atomic_fetch_add(&from->next, 1);
            if (task < from->end) run->entry(&run->call, task, scratch);
        }
    }
    atomic_thread_fence(memory_order_seq_cst); // stores that went past the caches are not ordered otherwise
}

static _Thread_local struct {
    execution *run;
    unsigned worker;
} switching; // makecontext() passes only ints

static void work_after_switch(void) { work(switching.run, switching.worker); }

static void work_on_own_stack(void *context, unsigned worker) {
    execution *run = switching.run = context;
    switching.worker = worker;
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_link = &outer;
    inner.uc_stack = (stack_t){.ss_sp = run->scratch + (worker + 1) * run->scratch_bytes - run->stack_bytes,
                               .ss_size = run->stack_bytes};
    makecontext(&inner, work_after_switch, 0);
    swapcontext(&outer, &inner);
    switching.run = NULL;
}

static unsigned workers_for(const device *self, int64_t tasks) { return (unsigned)MIN(tasks, self->workers); }

static size_t cpu_scratch(const device *self, const program *compiled, int64_t tasks) {
    return workers_for(self, tasks) * compiled->scratch_bytes;
}

static bool cpu_run(device *self, const program *compiled, const launch_args *args, diag_list *diags) {
    (void)diags;
    unsigned workers = workers_for(self, args->tasks);
    supply supplies[MOST_WORKERS];
    execution run = {.call = {args->params, args->buffers, args->status,
                              args->bytes > self->cache_bytes ? 4 * self->target.lanes - 1 : UINTPTR_MAX, fail,
                              wait_turn, pass_turn, workers == 1},
                     .entry = (cpu_entry *)cpu_code_entry(compiled->code),
                     .scratch = args->scratch,
                     .scratch_bytes = compiled->scratch_bytes,
                     .stack_bytes = compiled->stack_bytes,
                     .supply_count = compiled->takes_turns ? 1 : workers,
                     .supplies = supplies,
                     .failing = ATOMIC_FLAG_INIT};
    for (unsigned i = 0; i < run.supply_count; i++) {
        atomic_init(&supplies[i].next, args->tasks * i / run.supply_count);
        supplies[i].end = args->tasks * (i + 1) / run.supply_count;
    }
    void (*start)(void *, unsigned) = run.stack_bytes ? work_on_own_stack : work;
    if (workers == 1)
        start(&run, 0);
    else
        pool_run(workers, start, &run);
    return true;
}

const backend cpu_backend = {"cpu", cpu_open, cpu_compile, cpu_run, cpu_scratch};
