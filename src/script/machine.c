// machine.c: the loop over instructions. Arithmetic is the IR's own, so the host and kernels agree bit for bit.
// Every endless run passes a backward jump or a call, and those look whether it has been cancelled.
#include "script/machine.h"

#include "ir/meaning.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_DEPTH = 1 << 20 };

static void close_machine(void *machine) {
    script_machine *self = machine;
    script_heap_clear(&self->heap);
    free(self->stack);
}

script_machine *script_machine_new(arena *memory, const script_program *program, script_device *device,
                                   script_output output, diag_list *diags) {
    script_machine *self = NEW(memory, script_machine);
    *self = (script_machine){program, device, output, diags,
                             .walker = {.text.memory = memory, .cancelled = &device->cancelled}};
    arena_defer(memory, close_machine, self);
    return self;
}

static bool may_go_on(script_machine *self) {
    return !atomic_load_explicit(&self->device->cancelled, memory_order_relaxed)
           || diag_fail(self->diags, DIAG_CANCELLED, "cancelled");
}

// The frame that starts at `offset`. Making room for it may move the stack.
static script_value *open_frame(script_machine *self, size_t offset, const script_routine *routine) {
    size_t needed = offset + routine->slot_count;
    if (needed > self->stack_size) {
        size_t size = needed + needed / 2 + 64;
        script_value *stack = realloc(self->stack, size * sizeof *stack);
        if (!stack) memory_exhausted(size * sizeof *stack);
        self->stack = stack;
        self->stack_size = size;
    }
    return self->stack + offset;
}

static bool may_call(script_machine *self, const script_instruction *at) {
    if (++self->depth <= MOST_DEPTH) return may_go_on(self);
    return script_trap(self->device, self->diags, script_place_of(self, at),
                       "stack overflow: calls nest more than %d deep", MOST_DEPTH);
}

static inline bool has_item(script_machine *self, const script_instruction *at, script_value holder,
                            script_value index) {
    return index.scalar.u < holder.object->count || script_trap_index(self, at, index.i, holder.object->count);
}

// The place of an item that is about to change.
static inline script_value *own_item(script_machine *self, script_value *holder, script_value index) {
    return &script_own(&self->heap, holder, 0)->items[index.i];
}

static script_object *pack(script_machine *self, const script_type *type, const script_value *items) {
    script_object *object = script_object_new(&self->heap, type, type->count);
    memcpy(object->items, items, (object->count = type->count) * sizeof *items);
    return object;
}

static script_value prefix(script_machine *self, const script_object *list, int64_t wanted) {
    size_t count = wanted < 0 ? 0 : MIN((size_t)wanted, list->count);
    script_value result = {.object = script_object_new(&self->heap, list->type, count)};
    script_append_items(&self->heap, &result, list, count);
    return result;
}

static bool append_value(script_machine *self, script_value *text, const script_type *type, script_value value) {
    script_print(&self->walker, type, value);
    script_append_bytes(&self->heap, text, text_string(&self->walker.text), self->walker.text.length);
    return may_go_on(self);
}

static void write_line(script_machine *self, script_writer *write, const script_object *text) {
    if (!write) return;
    text_buffer *line = &self->walker.text;
    line->length = 0;
    text_append_bytes(line, script_bytes(text), text->count);
    text_append(line, "\n");
    write(self->output.user, line->data, line->length);
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#define A frame[at->a]
#define B frame[at->b]
#define C frame[at->c]
#define MEANING(op, from, to, x, y) ir_meaning_##op(from, to, (x).scalar, (y).scalar, (ir_scalar){0})
#define ON_INTS(op) MEANING(op, IR_I64, IR_I64, B, C)
#define ON_FLOATS(op, second) MEANING(op, IR_F64, IR_F64, B, second)
#define REQUIRE(condition) \
    if (!(condition)) return false
#define REQUIRE_RESULT(exists) REQUIRE((exists) || script_trap_arithmetic(self, at, B.i, C.i))

bool script_machine_run(script_machine *self, const script_routine *routine, const script_value *arguments,
                        size_t count, script_value *result) {
    const script_instruction *code = self->program->code.items;
    script_heap *heap = &self->heap;
    script_value *frame = open_frame(self, 0, routine);
    frame[0].pointer = NULL;
    for (size_t i = 0; i < count; i++) frame[1 + i] = arguments[i];

    for (const script_instruction *next = code + routine->entry;;) {
        const script_instruction *at = next++;
        switch (at->op) {
        case SCRIPT_OP_CONSTANT: A.scalar = at->constant; break;
        case SCRIPT_OP_MOVE: A = B; break;
        case SCRIPT_OP_SHARE: A.object = script_retain(B.object); break;
        case SCRIPT_OP_TAKE: A = B, B.object = NULL; break;
        case SCRIPT_OP_RELEASE: script_release(A.object); break;

        case SCRIPT_OP_ADD:
            REQUIRE_RESULT(!ON_INTS(ADD_OVERFLOWS).i);
            A.scalar = ON_INTS(ADD);
            break;
        case SCRIPT_OP_SUBTRACT:
            REQUIRE_RESULT(!ON_INTS(SUB_OVERFLOWS).i);
            A.scalar = ON_INTS(SUB);
            break;
        case SCRIPT_OP_MULTIPLY:
            REQUIRE_RESULT(!ON_INTS(MUL_OVERFLOWS).i);
            A.scalar = ON_INTS(MUL);
            break;
        case SCRIPT_OP_DIVIDE:
        case SCRIPT_OP_REMAINDER:
            REQUIRE_RESULT(C.i && (C.i != -1 || B.i != INT64_MIN));
            A.scalar = at->op == SCRIPT_OP_DIVIDE ? ON_INTS(DIV) : ON_INTS(REM);
            break;
        case SCRIPT_OP_NEGATE:
        case SCRIPT_OP_ABS:
            REQUIRE_RESULT(B.i != INT64_MIN);
            A.i = at->op == SCRIPT_OP_NEGATE || B.i < 0 ? -B.i : B.i;
            break;
        case SCRIPT_OP_TO_F64: A.scalar = MEANING(CONVERT, IR_I64, IR_F64, B, B); break;
        case SCRIPT_OP_FADD: A.scalar = ON_FLOATS(FADD, C); break;
        case SCRIPT_OP_FSUBTRACT: A.scalar = ON_FLOATS(FSUB, C); break;
        case SCRIPT_OP_FMULTIPLY: A.scalar = ON_FLOATS(FMUL, C); break;
        case SCRIPT_OP_FDIVIDE: A.scalar = ON_FLOATS(FDIV, C); break;
        case SCRIPT_OP_FNEGATE: A.scalar = ON_FLOATS(FNEG, B); break;
        case SCRIPT_OP_FABS: A.scalar = ON_FLOATS(FABS, B); break;
        case SCRIPT_OP_SQRT: A.scalar = ON_FLOATS(SQRT, B); break;
        case SCRIPT_OP_NOT: A.i = !B.i; break;
        case SCRIPT_OP_EQUAL: A.scalar = ON_INTS(EQ); break;
        case SCRIPT_OP_NOT_EQUAL: A.scalar = ON_INTS(NE); break;
        case SCRIPT_OP_LESS: A.scalar = ON_INTS(LT); break;
        case SCRIPT_OP_LESS_EQUAL: A.scalar = ON_INTS(LE); break;
        case SCRIPT_OP_ORDER:
            A.i = script_compare(&self->walker, at->type, B, C);
            REQUIRE(may_go_on(self));
            break;

        case SCRIPT_OP_JUMP:
            REQUIRE(may_go_on(self));
            next = at + at->jump;
            break;
        case SCRIPT_OP_JUMP_IF:
            if (A.i) next = at + at->jump;
            break;
        case SCRIPT_OP_JUMP_UNLESS:
            if (!A.i) next = at + at->jump;
            break;
        case SCRIPT_OP_NEXT:
            REQUIRE(may_go_on(self));
            if (++A.i < B.i) next = at + at->jump;
            break;
        case SCRIPT_OP_CALL:
        case SCRIPT_OP_APPLY:
            REQUIRE(may_call(self, at));
            routine = at->op == SCRIPT_OP_CALL ? at->routine : frame[at->b + 1].object->items[0].pointer;
            frame = open_frame(self, (size_t)(&B - self->stack), routine);
            frame[0].pointer = (void *)at;
            next = code + routine->entry;
            break;
        case SCRIPT_OP_RETURN:
            *result = A;
            if (!(at = frame[0].pointer)) return true;
            frame -= at->b;
            A = *result;
            next = at + 1;
            self->depth--;
            break;

        case SCRIPT_OP_EMPTY: A.object = script_object_new(heap, at->type, script_range_length(B, C)); break;
        case SCRIPT_OP_PACK: A.object = pack(self, at->type, &B); break;
        case SCRIPT_OP_LENGTH: A.i = (int64_t)B.object->count; break;
        case SCRIPT_OP_GET:
            REQUIRE(has_item(self, at, B, C));
            A = B.object->items[C.i];
            if (at->is_object) script_retain(A.object);
            break;
        case SCRIPT_OP_ENTER:
            REQUIRE(has_item(self, at, B, C));
            A.object = script_own(heap, own_item(self, &B, C), 0);
            break;
        case SCRIPT_OP_CLEAR:
            REQUIRE(has_item(self, at, A, B));
            script_release(own_item(self, &A, B)->object);
            break;
        case SCRIPT_OP_SET:
            REQUIRE(has_item(self, at, A, B));
            *own_item(self, &A, B) = C;
            break;
        case SCRIPT_OP_PUSH:
            script_own(heap, &A, 1);
            A.object->items[A.object->count++] = B;
            break;
        case SCRIPT_OP_JOIN:
            script_append_items(heap, &A, B.object, B.object->count);
            script_release(B.object);
            break;
        case SCRIPT_OP_PREFIX: A = prefix(self, B.object, C.i); break;
        case SCRIPT_OP_SUM: REQUIRE(script_run_sum(self, at, frame)); break;
        case SCRIPT_OP_APPEND_TEXT: script_append_bytes(heap, &A, at->text, strlen(at->text)); break;
        case SCRIPT_OP_APPEND_VALUE: REQUIRE(append_value(self, &A, at->type, B)); break;

        case SCRIPT_OP_LOG: write_line(self, self->output.out, A.object); break;
        case SCRIPT_OP_EPRINT: write_line(self, self->output.err, A.object); break;
        case SCRIPT_OP_CLOCK: A.i = nanoseconds(); break;
        case SCRIPT_OP_SYNC: REQUIRE(script_sync(self->device, self->diags)); break;
        case SCRIPT_OP_LAUNCH: REQUIRE(script_run_launch(self, at, frame)); break;
        case SCRIPT_OP_DOWNLOAD: REQUIRE(script_run_download(self, at, frame)); break;
        case SCRIPT_OP_PEEK: REQUIRE(script_run_peek(self, at, frame)); break;
        case SCRIPT_OP_ALLOCATE: REQUIRE(script_run_allocate(self, at, frame)); break;
        case SCRIPT_OP_UPLOAD: REQUIRE(script_run_put(self, A.object, B.object->items, B.object->count)); break;
        case SCRIPT_OP_PUT: REQUIRE(script_run_put(self, A.object, &B, 1)); break;
        case SCRIPT_OP_SEAL: REQUIRE(script_run_seal(self, at, frame)); break;
        case SCRIPT_OP_FILL: {
            bool filled;
            REQUIRE(script_run_fill(self, at, frame, &filled));
            if (filled) next = at + at->jump;
            break;
        }
        }
    }
}
