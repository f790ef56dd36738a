// check_flow.c: blocks, `if`, loops, `return` and `break`. An `if` becomes a block of guards, one for each arm.
#include "field/check.h"

field_term *field_new_guard(field_checker *c, field_term *condition, field_term *value) {
    field_term *guard =
        field_new_term(c, TERM_GUARD, &field_no_value, value->where, (field_term *[]){condition, value}, 2);
    guard->breaks = value->breaks;
    return guard;
}

field_term *field_new_block(field_checker *c, const field_type *type, source_span where, field_terms statements,
                            field_term *value) {
    if (value && !statements.count) return value;
    VEC_PUSH(c->memory, &statements, value ? value : field_new_term(c, TERM_COMPOSE, &field_no_value, where, NULL, 0));
    field_term *block = field_new_term(c, TERM_BLOCK, type, where, statements.items, statements.count);
    VEC_EACH (statement, statements) block->breaks |= (*statement)->breaks;
    return block;
}

// What a block has so far.
typedef struct {
    field_terms statements;
    field_terms guarded; // the values of its guards
} draft_block;

static field_term *finish_block(field_checker *c, draft_block *block, field_term *value, source_span where) {
    if (value) VEC_PUSH(c->memory, &block->guarded, value);
    const field_type *type =
        block->guarded.count ? field_join(c, block->guarded.items, block->guarded.count, "this arm") : &field_no_value;
    if (type == &field_unknown) return field_invalid(c, where);
    if (value || type == &field_no_value) return field_new_block(c, type, where, block->statements, value);
    field_term *refused = field_refuse(c, block->guarded.items[block->guarded.count - 1]->where, "E_TYPE",
                                       "this `if` gives a value, but there is none for when it does not hold");
    diag_hint(c->diags, "add an `else`, or end its block with `;` if it is a statement");
    return refused;
}

// Adds a guard for each arm of an `if`, and gives its `else` block, if any.
static const field_syntax *add_arms(field_checker *c, draft_block *block, const field_syntax *node,
                                    field_position position) {
    const field_syntax *part = node->first;
    for (; part && part->next; part = part->next->next) {
        field_term *condition = field_check_as(c, part, field_scalar_type(IR_BOOL), "a condition");
        field_term *value = field_check_at(c, part->next, position);
        VEC_PUSH(c->memory, &block->statements, field_new_guard(c, condition, value));
        VEC_PUSH(c->memory, &block->guarded, value);
    }
    return part;
}

static field_term *check_if(field_checker *c, const field_syntax *node, field_position position) {
    draft_block block = {0};
    const field_syntax *otherwise = add_arms(c, &block, node, position);
    return finish_block(c, &block, otherwise ? field_check_at(c, otherwise, position) : NULL, node->where);
}

// With no `else`, an `if` is a statement if its arms have no value, and else a guard of the block that it is in.
static void add_open_if(field_checker *c, draft_block *block, const field_syntax *node, field_position position) {
    draft_block arms = {0};
    add_arms(c, &arms, node, position);
    bool has_value = false;
    VEC_EACH (value, arms.guarded) has_value |= (*value)->type != &field_no_value && !field_is_unknown(*value);
    if (!has_value) {
        VEC_PUSH(c->memory, &block->statements, finish_block(c, &arms, NULL, node->where));
        return;
    }
    VEC_EACH (guard, arms.statements) VEC_PUSH(c->memory, &block->statements, *guard);
    VEC_EACH (value, arms.guarded) VEC_PUSH(c->memory, &block->guarded, *value);
}

static void add_let(field_checker *c, draft_block *block, const char *name, field_term *value) {
    field_term *let = field_new_term(c, TERM_LET, &field_no_value, value->where, &value, 1);
    let->slot = field_bind(c, name, (field_meaning){.type = field_settle_alone(c, value)->type});
    VEC_PUSH(c->memory, &block->statements, let);
}

static void add_unpack(field_checker *c, draft_block *block, const field_syntax *node) {
    field_term *whole = field_keep(c, &block->statements, field_settle_alone(c, field_check(c, node->last)));
    for (const field_syntax *member = node->first; member != node->last; member = member->next)
        add_let(c, block, (member->first ? member->first : member)->name, field_check_member(c, whole, member));
}

static void add_effect(field_checker *c, draft_block *block, const field_syntax *node) {
    field_term *term = field_settle_alone(c, field_check_at(c, node, (field_position){0}));
    VEC_PUSH(c->memory, &block->statements, term);
    if (node->terminated || node->kind == SYNTAX_LOOP || term->type == &field_no_value || field_is_unknown(term))
        return;
    field_refuse(c, node->where, "E_TYPE", "this gives %s that nothing uses", field_a(c, term->type));
    diag_hint(c->diags, "end it with `;` if it is a statement");
}

static field_term *check_block(field_checker *c, const field_syntax *node, field_position position, bool is_trip) {
    size_t visible_count = c->visible.count;
    draft_block block = {0};
    field_term *value = NULL;
    SYNTAX_EACH_CHILD (statement, node) {
        if (statement->kind == SYNTAX_LET)
            add_let(c, &block, statement->name, field_check(c, statement->first));
        else if (statement->kind == SYNTAX_UNPACK)
            add_unpack(c, &block, statement);
        else if (statement->kind == SYNTAX_IF && statement->count % 2 == 0)
            add_open_if(c, &block, statement, position);
        else if (statement->next || statement->terminated)
            add_effect(c, &block, statement);
        else
            value =
                field_check_at(c, is_trip && statement->kind == SYNTAX_RETURN ? statement->first : statement, position);
    }
    field_unbind(c, visible_count);
    // A last statement that has been refused may have been meant as the value.
    if (!value && block.statements.count && field_is_unknown(block.statements.items[block.statements.count - 1]))
        return field_invalid(c, node->where);
    return finish_block(c, &block, value, node->where);
}

field_term *field_check_trip(field_checker *c, const field_syntax *block, const field_type *breaks_with) {
    bool had_index = c->site.has_index;
    c->site.has_index = true;
    field_term *body = check_block(c, block, (field_position){.breaks_with = breaks_with}, true);
    c->site.has_index = had_index;
    return body;
}

static field_term *check_until(field_checker *c, const field_syntax *node) {
    bool had_index = c->site.has_index;
    c->site.has_index = true;
    field_term *done = field_check_as(c, node, field_scalar_type(IR_BOOL), "the condition after `until`");
    c->site.has_index = had_index;
    return done;
}

static field_term *check_loop(field_checker *c, const field_syntax *node) {
    const field_syntax *initial = node->first->next;
    field_term *operands[4];
    operands[0] = field_check_as(c, node->first, field_scalar_type(IR_I32), "a loop's count");
    operands[1] = field_settle_alone(c, field_check(c, initial));
    const field_type *carried = operands[1]->type;
    size_t visible_count = c->visible.count;
    uint32_t slot = field_bind(c, node->name, (field_meaning){.type = carried});
    if (initial->next != node->last) operands[3] = check_until(c, initial->next);
    operands[2] = field_coerce(c, field_check_trip(c, node->last, carried), carried,
                               text_format(c->memory, "the next `%s`", node->name));
    field_allow_overwriting(operands[2], slot);
    field_unbind(c, visible_count);
    field_term *loop = field_new_term(c, TERM_LOOP, carried, node->where, operands, node->count);
    loop->slot = slot;
    return loop;
}

static field_term *check_return(field_checker *c, const field_syntax *node, field_position position) {
    field_term *value = field_check_at(c, node->first, position);
    if (position.may_return) return value;
    field_term *refused = field_refuse(
        c, node->where, "E_MODE",
        "`return` stands only where it gives the value of the whole function or body, or last in a loop's body");
    diag_hint(c->diags, position.breaks_with ? "to leave the loop with this value, write `break`"
                                             : "a block's value needs no `return`, and `break` leaves a loop");
    return refused;
}

static field_term *check_break(field_checker *c, const field_syntax *node, field_position position) {
    field_term *value = field_check(c, node->first);
    if (!position.breaks_with)
        return field_refuse(c, node->where, "E_MODE",
                            "`break` stands only where it gives the value of a `loop`'s body");
    value = field_coerce(c, value, position.breaks_with, "the value after `break`");
    field_term *term = field_new_term(c, TERM_BREAK, value->type, node->where, &value, 1);
    term->breaks = true;
    return term;
}

field_term *field_check_flow(field_checker *c, const field_syntax *node, field_position position) {
    switch (node->kind) {
    case SYNTAX_BLOCK: return check_block(c, node, position, false);
    case SYNTAX_IF: return check_if(c, node, position);
    case SYNTAX_LOOP: return check_loop(c, node);
    case SYNTAX_RETURN: return check_return(c, node, position);
    case SYNTAX_BREAK: return check_break(c, node, position);
    default: UNREACHABLE(); // the parser puts no other kind where a value stands
    }
}
