// A scene serves one thread at a time. A call that fails returns false, and leaves its message for PREFIX_error().
typedef struct PREFIX_scene PREFIX_scene;

// Dense elements, x fastest. The sides that a shape lacks are 1.
typedef struct {
    const void *data;
    int64_t width, height, depth;
} PREFIX_result;

// What a scene sees of the world outside. Keys are indexed by JavaScript's keyCode.
typedef struct {
    double fps;    // time() is the frame's number over this; 60 at first
    bool has_time; // if true, time() is `time` instead
    double time;
    float rate; // 48000 at first
    float window[2], scale, pointer[2], wheel[2];
    bool pointer_down, buttons[32], keys[256];
} PREFIX_environment;

PREFIX_scene *PREFIX_new(void); // NULL without memory
void PREFIX_free(PREFIX_scene *scene);
const char *PREFIX_error(const PREFIX_scene *scene);
PREFIX_environment *PREFIX_surroundings(PREFIX_scene *scene); // to change between frames

// Runs one frame. One that fails changes neither the state nor the outputs, and does not count.
bool PREFIX_advance(PREFIX_scene *scene);
// Forgets all state and outputs, and goes back to frame 0. Inputs and params stay.
void PREFIX_reset(PREFIX_scene *scene);

// An input is copied, and a param stays set. An output is that of the last successful frame, and lasts until the next;
// before the first its data is NULL.
