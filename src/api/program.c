// program.c: compiles field programs for the public calls, and describes their ports.
#include "api/program.h"

#include "api/element.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// The shipped packages lie at a fixed place from the library or program, in bin or lib, in a folder like
// lib/x86_64-linux-gnu, or in a checkout.
static const char *find_packages(arena *memory) {
    static const char *const places[] = {"../share/isobit/packages", "../../share/isobit/packages", "../packages"};
    const char *chosen = getenv("ISOBIT_PACKAGES");
    if (chosen && *chosen) return chosen;
    Dl_info unused;
    struct link_map *object;
    char home[PATH_MAX];
    if (!dladdr1(places, &unused, (void **)&object, RTLD_DL_LINKMAP)) return NULL;
    if (!realpath(*object->l_name ? object->l_name : "/proc/self/exe", home)) return NULL;
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *folder = arena_alloc(memory, PATH_MAX, 1);
        if (realpath(text_format(memory, "%s/%s", home, places[i]), folder)) return folder;
    }
    return NULL;
}

const field_program *api_compile_field_file(api_call *call, const char *path, const char *text) {
    if (!text && !api_require(call, path, "path")) return NULL;
    arena *memory = api_scratch(call);
    const char *name = path ? text_copy(memory, path, strlen(path)) : "<source>";
    return field_compile(memory, &(field_request){name, text, text ? strlen(text) : 0, find_packages(memory)},
                         &call->diags);
}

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

typedef struct {
    api_call call;
    const char *path, *text;
} check_call;

static bool check_field_file(void *call) {
    check_call *c = call;
    return api_compile_field_file(call, c->path, c->text) != NULL;
}

bool api_names_script(const char *path) {
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && !strcmp(extension, ".ssp");
}

isobit_status isobit_check(isobit_context *context, const char *path, const char *text) {
    if (!api_names_script(path))
        return api_enter(context, check_field_file, &(check_call){.path = path, .text = text}.call);
    isobit_module *module;
    isobit_status status = isobit_module_new(context, path, text, &module);
    if (!status) isobit_module_free(module);
    return status;
}
