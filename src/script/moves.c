// moves.c: hands over a variable's object where the variable has no more use for it. That keeps the object's count at
// one, so `xs := xs.push(v)` changes the list in place, and so does a function that is passed the last of a list.
// Needs every variable to be released before its slot is written again.
#include "script/code.h"

// A search that has gone this far gives up, which costs one copy at most, and keeps the pass linear.
enum { MOST_STEPS = 2048 };

static bool touches(const script_instruction *instruction, uint32_t slot) {
    return instruction->a == slot || instruction->b == slot || instruction->c == slot;
}

// `seen` marks an instruction with the last SHARE whose search reached it.
static bool is_last_use(const script_instruction *code, size_t share, size_t *seen) {
    size_t paths[MOST_STEPS + 1], path_count = 0, steps = 0;
    paths[path_count++] = share + 1;
    while (path_count) {
        for (size_t at = paths[--path_count]; seen[at] != share; at++) {
            const script_instruction *instruction = &code[at];
            seen[at] = share;
            if (touches(instruction, code[share].b)) {
                if (instruction->op == SCRIPT_OP_RELEASE) break;
                return false;
            }
            if (++steps == MOST_STEPS) return false;
            if (instruction->jump) paths[path_count++] = at + (size_t)instruction->jump;
            if (instruction->op == SCRIPT_OP_JUMP) break;
        }
    }
    return true;
}

void script_find_moves(arena *memory, script_code code) {
    size_t *seen = NEW_ARRAY(memory, size_t, code.count);
    for (size_t at = 0; at < code.count; at++) seen[at] = SIZE_MAX;
    for (size_t at = 0; at < code.count; at++)
        if (code.items[at].op == SCRIPT_OP_SHARE && is_last_use(code.items, at, seen))
            code.items[at].op = SCRIPT_OP_TAKE;
}
