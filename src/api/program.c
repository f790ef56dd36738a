// program.c: a compiled scene file, and the description of its ports.
#include "api/program.h"

#include "api/compile.h"
#include "api/element.h"

// The program is built in the call's arena, and takes that over once nothing can fail.
api_program *api_program_compile(api_call *call, isobit_context *context, const char *path, const char *text) {
    const field_program *compiled = api_compile_field_file(call, path, text);
    if (!compiled) return NULL;
    api_program *program = NEW(call->scratch, api_program);
    *program = (api_program){1, call->scratch, api_context_retain(context), .compiled = compiled};
    call->scratch = NULL;
    return program;
}

api_program *api_program_retain(api_program *program) {
    atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
    return program;
}

void api_program_release(api_program *program) {
    if (!program || atomic_fetch_sub_explicit(&program->references, 1, memory_order_acq_rel) > 1) return;
    isobit_context *context = program->context;
    arena_free(program->memory);
    isobit_context_free(context);
}

static isobit_port describe_field(api_describer *describer, const char *name, const field_shape *shape) {
    return (isobit_port){
        .name = name,
        .type = field_shape_text(describer->memory, shape),
        .element = api_describe_element(describer, shape->element, shape->layout),
        .axes = shape->axes,
    };
}

static const isobit_port *describe_inputs(api_describer *describer, const scene *placed) {
    isobit_port *ports = NEW_ARRAY(describer->memory, isobit_port, placed->inputs.count);
    VEC_EACH (input, placed->inputs) {
        ports[(*input)->index] = describe_field(describer, (*input)->name, &(*input)->source->shape);
        ports[(*input)->index].file = (*input)->source->path;
    }
    return ports;
}

static const isobit_port *describe_params(api_describer *describer, const scene *placed) {
    isobit_port *ports = NEW_ARRAY(describer->memory, isobit_port, placed->params.count);
    VEC_EACH (param, placed->params) {
        const field_param *source = (*param)->source;
        const isobit_element *element = api_describe_element(describer, source->type, (*param)->layout);
        ports[(*param)->index] = (isobit_port){.name = source->name, .type = element->type->name, .element = element};
    }
    return ports;
}

static const isobit_port *describe_results(api_describer *describer, const scene *placed) {
    isobit_port *ports = NEW_ARRAY(describer->memory, isobit_port, placed->results.count);
    VEC_EACH (result, placed->results) {
        ports[(*result)->index] = describe_field(describer, (*result)->name, (*result)->shape);
        ports[(*result)->index].optional = (*result)->optional;
    }
    return ports;
}

static const isobit_port *describe_states(api_describer *describer, const scene *placed) {
    isobit_port *ports = NEW_ARRAY(describer->memory, isobit_port, placed->cells.count);
    VEC_EACH (cell, placed->cells) ports[(*cell)->index] = describe_field(describer, (*cell)->name, (*cell)->shape);
    return ports;
}

void api_program_describe(api_program *program, const scene *placed) {
    api_describer describer = {.memory = program->memory};
    size_t output_count = placed->source->outputs.count;
    program->results = describe_results(&describer, placed);
    program->info = (isobit_scene_info){
        .inputs = describe_inputs(&describer, placed),
        .input_count = placed->inputs.count,
        .params = describe_params(&describer, placed),
        .param_count = placed->params.count,
        .outputs = program->results,
        .output_count = output_count,
        .node_ports = program->results + output_count,
        .node_port_count = placed->results.count - output_count,
        .states = describe_states(&describer, placed),
        .state_count = placed->cells.count,
        .files = program->compiled->files.items,
        .file_count = program->compiled->files.count,
    };
}
