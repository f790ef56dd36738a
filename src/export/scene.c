// scene.c: an exported scene, with a function for each of its inputs, params and outputs.
#include "export/exporter.h"
#include "scene/graph.h"

// The type of all its scalars, or void.
static const char *pointee(ir_layout layout) {
    for (uint32_t i = 0; i < layout.count; i++)
        if (layout.parts[i].storage != layout.parts[0].storage) return "void";
    return export_c_type(layout.parts[0].storage);
}

static void add_function(exporter *out, const char *head, const char *body, const char *type, ir_layout layout) {
    text_printf(&out->declarations, "%s; // %s, %u byte%s each\n", head, type, layout.bytes,
                layout.bytes == 1 ? "" : "s");
    text_printf(&out->calls, "\n%s {\n    %s;\n}\n", head, body);
}

static void add_binder(exporter *out, const scene_input *input) {
    static const char *const sides[] = {"length, 1, 1", "width, height, 1", "width, height, depth"};
    static const char *const declared[] = {"length", "width, int64_t height", "width, int64_t height, int64_t depth"};
    const field_shape *shape = &input->source->shape;
    add_function(out,
                 text_format(out->memory, "bool %s(%s_scene *scene, const %s *data, int64_t %s)",
                             export_public_name(out, "bind", input->name), out->prefix, pointee(shape->layout),
                             declared[shape->axes - 1]),
                 text_format(out->memory, "return take_input(scene, %zu, data, (ir_extent){{%s}})", input->index,
                             sides[shape->axes - 1]),
                 field_shape_text(out->memory, shape), shape->layout);
}

// A sub-scene that never runs is left out, and so are its inputs.
static void add_binders(exporter *out, const scene_graph *graph) {
    for (uint32_t i = 0; i < graph->input_count; i++)
        if (graph->inputs[i].given) add_binder(out, graph->inputs[i].given);
    SCENE_EACH_STEP (node, graph)
        if (node->inner) add_binders(out, node->inner);
}

static void add_setter(exporter *out, const scene_param *param) {
    static const char letters[] = {
        [IR_AS_BOOL] = 'b', [IR_AS_I32] = 'i', [IR_AS_F32] = 'f', [IR_AS_I64] = 'w', [IR_AS_F64] = 'w'};
    char *kinds = NEW_ARRAY(out->memory, char, param->layout.count + 1);
    for (uint32_t i = 0; i < param->layout.count; i++) kinds[i] = letters[param->layout.parts[i].storage];
    bool by_value = param->source->type->kind == FIELD_SCALAR;
    add_function(out,
                 text_format(out->memory, "void %s(%s_scene *scene, %s%s %svalue)",
                             export_public_name(out, "set", param->source->name), out->prefix, by_value ? "" : "const ",
                             pointee(param->layout), by_value ? "" : "*"),
                 text_format(out->memory, "take_param(scene, %zu, %u, %svalue, \"%s\")", param->index,
                             param->source->first, by_value ? "&" : "", kinds),
                 field_type_text(out->memory, param->source->type), param->layout);
}

static void add_getter(exporter *out, const field_output *output, size_t number) {
    add_function(out,
                 text_format(out->memory, "%s_result %s(const %s_scene *scene)", out->prefix,
                             export_public_name(out, "get", output->name), out->prefix),
                 text_format(out->memory, "return give_output(scene, %zu)", number),
                 field_shape_text(out->memory, &output->shape), output->shape.layout);
}

bool export_c_scene(arena *memory, const char *name, const field_scene *source, export_files *out, diag_list *diags) {
    exporter self;
    scene placed = {.memory = memory, .source = source};
    if (!export_begin(&self, memory, name, diags) || !scene_place(&placed, diags)) return false;
    export_placed(&self, &placed);
    export_append_support(&self, &self.declarations, export_scene_header);
    add_binders(&self, placed.top);
    VEC_EACH (param, placed.params) add_setter(&self, *param);
    for (size_t i = 0; i < source->outputs.count; i++) add_getter(&self, &source->outputs.items[i], i);
    *out = export_finish(&self, export_scenes_support, export_scene_calls);
    return true;
}
