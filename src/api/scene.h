// scene.h: the handle of a scene. A reload replaces what it holds, and keeps what the caller has set on it.
#pragma once

#include "api/program.h"

struct isobit_scene {
    isobit_context *context; // the program holds the reference
    api_program *program;
    bool from_text;
    scene *_Atomic placed;
    // isobit_scene_cancel() may come at any time, so a reload frees the old scene only when no such call is inside it.
    atomic_uint cancelling;
    atomic_bool cancelled;
    isobit_environment environment;
    ir_scalar ambient[FIELD_AMBIENT_COUNT];
    api_observer observer;
};

// A call on a scene, and the name or path that it is about.
typedef struct {
    api_call call;
    isobit_scene *self;
    const char *name;
} api_scene_call;

static inline isobit_status api_scene_enter(bool (*body)(void *call), api_scene_call *call) {
    return api_enter(call->self ? call->self->context : NULL, body, &call->call);
}

static inline ir_scalar api_float_scalar(float value) {
    ir_scalar scalar = {0};
    scalar.f = value;
    return scalar;
}

// Each looks up the call's name, and returns NULL after reporting that it is unknown.
scene_input *api_find_input(api_scene_call *call);
scene_param *api_find_param(api_scene_call *call);
scene_result *api_find_result(api_scene_call *call);
scene_result *api_find_output(api_scene_call *call);
scene_cell *api_find_cell(api_scene_call *call);
