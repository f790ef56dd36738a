// formula.c: constant expressions, as functions of the scene's params or evaluated at once.
#include "field/emit.h"
#include "ir/failure.h"
#include "ir/machine.h"

static void build_formula(field_emitter *e, const void *body) { field_yield(e, field_emit_body(e, body, NULL, 0)); }

static field_formula make(field_compiler *compiler, field_site site, field_signature signature, bool may_use_params) {
    site.axes = FIELD_AXES_NONE;
    field_formula formula = {.where = signature.code->where};
    const field_body *body = field_check_code(compiler, site, signature);
    field_emitter e = {.compiler = compiler, .where = formula.where, .uses = may_use_params ? &formula.uses : NULL};
    formula.function = field_emit_function(&e, build_formula, body);
    return formula;
}

field_formula field_make_formula(field_compiler *compiler, field_site site, const field_syntax *code,
                                 const field_type *type, const char *role) {
    return make(compiler, site, (field_signature){.code = code, .result = type, .role = role}, true);
}

bool field_run_formula(field_compiler *compiler, field_formula formula, ir_scalar *results) {
    arena *memory = arena_new(compiler->scratch);
    ir_failure failure;
    bool has_run = ir_machine_call(ir_machine_new(memory, formula.function), NULL, NULL, results, &failure);
    if (!has_run) {
        text_buffer message = {.memory = memory};
        ir_append_failure_message(&message, &failure);
        diag_error(compiler->diags, formula.where, "E_TYPE", "this constant expression fails: %s",
                   text_string(&message));
    }
    arena_free(memory);
    return has_run;
}

const ir_scalar *field_evaluate_constant(field_compiler *compiler, field_site site, const field_syntax *code,
                                         const field_type *type, const char *role) {
    field_formula formula = make(compiler, site, (field_signature){.code = code, .result = type, .role = role}, false);
    ir_scalar *scalars = NEW_ARRAY(compiler->memory, ir_scalar, type->scalar_count);
    return formula.function && field_run_formula(compiler, formula, scalars) ? scalars : NULL;
}
