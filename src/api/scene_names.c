// scene_names.c: finds a scene's ports by name.
#include "api/names.h"
#include "api/scene.h"

static void report_unknown(api_scene_call *c, const char *kind, const isobit_port *ports, size_t count) {
    api_names known = {0};
    for (size_t i = 0; i < count; i++) VEC_PUSH(api_scratch(&c->call), &known, ports[i].name);
    api_refuse_name(&c->call, c->self->program->compiled->scene->path, kind, c->name, known);
}

scene_input *api_find_input(api_scene_call *call) {
    if (!api_require(&call->call, call->name, "input")) return NULL;
    const isobit_scene_info *info = &call->self->program->info;
    scene_input *input = scene_find_input(call->self->placed, call->name);
    if (!input) report_unknown(call, "input", info->inputs, info->input_count);
    return input;
}

scene_param *api_find_param(api_scene_call *call) {
    if (!api_require(&call->call, call->name, "param")) return NULL;
    const isobit_scene_info *info = &call->self->program->info;
    scene_param *param = scene_find_param(call->self->placed, call->name);
    if (!param) report_unknown(call, "param", info->params, info->param_count);
    return param;
}

scene_result *api_find_result(api_scene_call *call) {
    if (!api_require(&call->call, call->name, "name")) return NULL;
    const isobit_scene_info *info = &call->self->program->info;
    scene_result *result = scene_find_result(call->self->placed, call->name);
    if (!result)
        report_unknown(call, "output or port", call->self->program->results,
                       info->output_count + info->node_port_count);
    return result;
}

scene_result *api_find_output(api_scene_call *call) {
    if (!api_require(&call->call, call->name, "name")) return NULL;
    const isobit_scene_info *info = &call->self->program->info;
    scene_result *result = scene_find_result(call->self->placed, call->name);
    if (result && result->index < info->output_count) return result;
    report_unknown(call, "output", info->outputs, info->output_count);
    return NULL;
}

scene_cell *api_find_cell(api_scene_call *call) {
    if (!api_require(&call->call, call->name, "name")) return NULL;
    const isobit_scene_info *info = &call->self->program->info;
    scene_cell *cell = scene_find_cell(call->self->placed, call->name);
    if (!cell) report_unknown(call, "state", info->states, info->state_count);
    return cell;
}

typedef struct {
    api_scene_call on;
    const isobit_port **port;
} find_call;

static bool find_input(void *call) {
    find_call *c = call;
    const scene_input *input = api_require(call, c->port, "port") ? api_find_input(call) : NULL;
    if (input) *c->port = &c->on.self->program->info.inputs[input->index];
    return input != NULL;
}

static bool find_param(void *call) {
    find_call *c = call;
    const scene_param *param = api_require(call, c->port, "port") ? api_find_param(call) : NULL;
    if (param) *c->port = &c->on.self->program->info.params[param->index];
    return param != NULL;
}

static bool find_result(void *call) {
    find_call *c = call;
    const scene_result *result = api_require(call, c->port, "port") ? api_find_result(call) : NULL;
    if (result) *c->port = &c->on.self->program->results[result->index];
    return result != NULL;
}

static isobit_status find(bool (*body)(void *), isobit_scene *self, const char *name, const isobit_port **port) {
    if (port) *port = NULL;
    return api_scene_enter(body, &(find_call){{.self = self, .name = name}, port}.on);
}

isobit_status isobit_scene_find_input(isobit_scene *scene, const char *name, const isobit_port **port) {
    return find(find_input, scene, name, port);
}

isobit_status isobit_scene_find_param(isobit_scene *scene, const char *name, const isobit_port **port) {
    return find(find_param, scene, name, port);
}

isobit_status isobit_scene_find_result(isobit_scene *scene, const char *name, const isobit_port **port) {
    return find(find_result, scene, name, port);
}
