// embed.c: heat spreads along a rod, from a flame that the program moves between frames. Each frame is one row of the
// picture embed.ppm. docs/c-library.md says how to build it.
#include <isobit.h>

#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 960, FRAMES = 540, FLAME_RADIUS = 6 };

static const char program[] = "input flame: Rows<Float>;\n"
                              "param spread: Float = 0.1;\n"
                              "require stable: spread <= 0.5;\n"
                              "node cold: Rows<Float> { domain = 960; }\n"
                              "node rod: kernel {\n"
                              "    input heat: Rows<Float> <~ rod.result from cold.result;\n"
                              "    input flame: Rows<Float> <- flame;\n"
                              "    output result: Rows<Float>;\n"
                              "    times = 50;\n"
                              "    carry heat <- result;\n"
                              "    compute {\n"
                              "        let around = at(heat, element() - 1) + at(heat, element() + 1);\n"
                              "        mix(sample(heat), around / 2, 2 * spread) * 0.9996 + sample(flame)\n"
                              "    }\n"
                              "}\n"
                              "node glow: kernel {\n"
                              "    input heat: Rows<Float> <- rod.result;\n"
                              "    output result: Rows<Vec3 as unorm8>;\n"
                              "    compute { 1 - exp(-pow(vec3(sample(heat)), vec3(1, 2, 3)) * vec3(4, 2, 0.8)) }\n"
                              "}\n"
                              "output colours <- glow.result;\n";

static isobit_status write_row(isobit_scene *scene, FILE *picture) {
    isobit_field *field;
    const void *data;
    isobit_status status = isobit_scene_result(scene, "colours", &field);
    if (!status) status = isobit_field_data(field, &data);
    if (!status) fwrite(data, 3, isobit_field_describe(field)->count, picture);
    isobit_field_release(field);
    return status;
}

static isobit_status simulate(isobit_scene *scene, FILE *picture) {
    // The scene reads this array in each frame, without a copy.
    static float flame[CELLS];
    const isobit_extent extent = {CELLS, 1, 1};
    const float spread = 0.25F;
    isobit_status status = isobit_scene_bind(scene, "flame", flame, extent, NULL);
    if (!status) status = isobit_scene_set_param(scene, "spread", &spread, sizeof spread);
    int place = CELLS / 8 << 8, speed = 0; // in 256ths of a cell. The flame swings as if on a spring
    for (int frame = 0; frame < FRAMES && !status; frame++) {
        speed += ((CELLS / 2 << 8) - place) / 1000;
        place += speed;
        for (int i = 0; i < CELLS; i++) flame[i] = abs(i - (place >> 8)) <= FLAME_RADIUS ? 0.012F : 0;
        status = isobit_scene_run(scene);
        if (!status) status = write_row(scene, picture);
    }
    return status;
}

int main(void) {
    FILE *picture = fopen("embed.ppm", "wb");
    if (!picture) {
        perror("embed.ppm");
        return EXIT_FAILURE;
    }
    fprintf(picture, "P6 %d %d 255\n", CELLS, FRAMES);
    isobit_context *context;
    isobit_scene *scene = NULL;
    bool failed = isobit_context_new(NULL, 0, &context) || isobit_scene_new(context, "rod.esn", program, &scene)
                  || simulate(scene, picture);
    if (failed) fprintf(stderr, "%s\n", isobit_error(context));
    isobit_scene_free(scene);
    isobit_context_free(context);
    return fclose(picture) || failed;
}
