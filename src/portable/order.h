// order.h: two kinds of kernel do not run in the order of their elements' numbers. These give the element that has a
// rank in the order of running, in a domain with those three sides.

#include <stdint.h>

// A scan of lines takes them one by one.
static inline int64_t scanned_element(const int64_t *side, uint32_t along, int64_t rank) {
    int64_t stride = 1, line = rank / side[along];
    for (uint32_t axis = 0; axis < along; axis++) stride *= side[axis];
    return (line / stride * side[along] + rank % side[along]) * stride + line % stride;
}

// A grid kernel in lockstep goes by group, and then by lane.
static inline int64_t lockstep_thread(const int64_t *side, const uint32_t *group_side, int64_t rank) {
    int64_t size = (int64_t)group_side[0] * group_side[1] * group_side[2];
    int64_t group = rank / size, lane = rank % size, thread = 0, stride = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t lanes = group_side[axis], across = side[axis] / lanes;
        thread += (group % across * lanes + lane % lanes) * stride;
        group /= across, lane /= lanes, stride *= side[axis];
    }
    return thread;
}
