// embed.c: heat spreads along a rod, with a source that the program moves between frames.
// docs/c-library.md says how to build it.
#include <isobit.h>

#include <stdio.h>

enum { CELLS = 12, FRAMES = 4 };

static const char program[] = "input source: Rows<Float>;\n"
                              "param spread: Float = 0.1;\n"
                              "require stable: spread <= 0.5;\n"
                              "node cold: Rows<Float> { domain = 12; }\n"
                              "node rod: kernel {\n"
                              "    input heat: Rows<Float> <~ rod.result from cold.result;\n"
                              "    input source: Rows<Float> <- source;\n"
                              "    param spread: Float = spread;\n"
                              "    output result: Rows<Float>;\n"
                              "    compute {\n"
                              "        let around = at(heat, element() - 1) + at(heat, element() + 1);\n"
                              "        sample(heat) + (around - 2.0 * sample(heat)) * spread + sample(source)\n"
                              "    }\n"
                              "}\n"
                              "output heat <- rod.result;\n";

static isobit_status show_heat(isobit_scene *scene) {
    isobit_field *field;
    const void *data;
    isobit_status status = isobit_scene_result(scene, "heat", &field);
    if (!status) status = isobit_field_data(field, &data);
    if (!status) {
        const float *heat = (const float *)data;
        for (size_t i = 0; i < isobit_field_describe(field)->count; i++) printf("%6.1f", heat[i]);
        printf("\n");
    }
    isobit_field_release(field);
    return status;
}

static isobit_status simulate(isobit_scene *scene) {
    // The scene reads this array in each frame, without a copy.
    static float source[CELLS];
    const isobit_extent extent = {CELLS, 1, 1};
    const float spread = 0.25F;
    isobit_status status = isobit_scene_bind(scene, "source", source, extent, NULL);
    if (!status) status = isobit_scene_set_param(scene, "spread", &spread, sizeof spread);
    for (int frame = 0; frame < FRAMES && !status; frame++) {
        for (int i = 0; i < CELLS; i++) source[i] = i == 3 * frame ? 64 : 0;
        status = isobit_scene_run(scene);
        if (!status) status = show_heat(scene);
    }
    return status;
}

int main(void) {
    isobit_context *context;
    isobit_scene *scene = NULL;
    bool failed = isobit_context_new(NULL, 0, &context) || isobit_scene_new(context, "rod.esn", program, &scene)
                  || simulate(scene);
    if (failed) fprintf(stderr, "%s\n", isobit_error(context));
    isobit_scene_free(scene);
    isobit_context_free(context);
    return failed;
}
