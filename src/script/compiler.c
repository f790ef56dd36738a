// compiler.c: instructions, slots, scopes and the frame of a loop.
#include "script/compiler.h"

size_t script_emit(script_compiler *self, script_instruction instruction) {
    VEC_PUSH(self->memory, &self->code, instruction);
    return self->code.count - 1;
}

void script_land(script_compiler *self, size_t jump) {
    self->code.items[jump].jump = (int32_t)(self->code.count - jump);
}

uint32_t script_slots(script_compiler *self, size_t count) {
    uint32_t first = self->top;
    self->top += (uint32_t)count;
    self->routine->slot_count = MAX(self->routine->slot_count, self->top);
    return first;
}

uint32_t script_constant(script_compiler *self, int64_t number) {
    uint32_t slot = script_slots(self, 1);
    EMIT(CONSTANT, slot, .constant.i = number);
    return slot;
}

script_operand script_temporary(script_compiler *self, const script_type *type) {
    return (script_operand){script_slots(self, 1), type, true};
}

void script_pass(script_compiler *self, script_operand operand, uint32_t into) {
    if (!operand.is_temporary && script_is_object(operand.type))
        EMIT(SHARE, into, operand.slot);
    else if (operand.slot != into)
        EMIT(MOVE, into, operand.slot);
}

void script_drop(script_compiler *self, script_operand operand) {
    if (operand.is_temporary && script_is_object(operand.type)) EMIT(RELEASE, operand.slot);
}

void script_get_part(script_compiler *self, uint32_t into, uint32_t whole, size_t index, const script_type *type) {
    uint32_t place = script_constant(self, (int64_t)index);
    EMIT(GET, into, whole, place, .is_object = script_is_object(type));
    self->top = place;
}

script_scope script_open_scope(const script_compiler *self) { return (script_scope){self->top, self->to_end.count}; }

void script_close_scope(script_compiler *self, script_scope scope) {
    while (self->to_end.count > scope.object_count) EMIT(RELEASE, self->to_end.items[--self->to_end.count]);
    self->top = scope.top;
}

void script_bind_variable(script_compiler *self, script_variable *variable, uint32_t slot) {
    variable->slot = slot;
    if (script_is_object(script_resolve(variable->type))) VEC_PUSH(self->memory, &self->to_end, slot);
}

void script_bind(script_compiler *self, const grid_node *pattern, script_operand value) {
    if (pattern->kind != GRID_NODE_TUPLE) {
        script_bind_variable(self, script_noted(self, pattern)->variable, value.slot);
        return;
    }
    for (size_t i = 0; i < pattern->items.count; i++) {
        script_operand part = script_temporary(self, value.type->parts[i]);
        script_get_part(self, part.slot, value.slot, i, part.type);
        script_bind(self, pattern->items.items[i], part);
    }
    script_drop(self, value);
}

script_loop script_loop_over_range(script_compiler *self, const grid_node *range) {
    script_loop loop = {.index = script_slots(self, 2), .item.type = script_type_of(self, range)->parts[0]};
    loop.end = loop.index + 1;
    script_compile(self, range->value, loop.index);
    script_compile(self, range->end, loop.end);
    return loop;
}

script_loop script_loop_over_list(script_compiler *self, script_operand list) {
    script_loop loop = {list, .index = script_constant(self, 0), .item.type = list.type->parts[0]};
    loop.end = script_slots(self, 1);
    EMIT(LENGTH, loop.end, list.slot);
    return loop;
}

void script_begin_trips(script_compiler *self, script_loop *loop) {
    loop->item = script_temporary(self, loop->item.type);
    EMIT(LESS, loop->item.slot, loop->index, loop->end);
    loop->skip = EMIT(JUMP_UNLESS, loop->item.slot);
    if (loop->list.slot)
        EMIT(GET, loop->item.slot, loop->list.slot, loop->index, .is_object = script_is_object(loop->item.type));
    else
        loop->item.slot = loop->index; // no pattern of a loop is a var
}

void script_end_trips(script_compiler *self, const script_loop *loop) {
    EMIT(NEXT, loop->index, loop->end, .jump = -(int32_t)(self->code.count - loop->skip - 1));
    script_land(self, loop->skip);
    script_drop(self, loop->list);
}
