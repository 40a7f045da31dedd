#include "base/box_sweep.h"

bool box_sweep_meets(box start, box steps, float duration, box target)
{
    float entry = 0, exit = duration;
    for (int i = 0; i < 6; i++) {
        int axis = i % 3;
        float gap = i < 3 ? target.low.axis[axis] - start.high.axis[axis]
                          : start.low.axis[axis] - target.high.axis[axis];
        float speed = i < 3 ? steps.high.axis[axis] : -steps.low.axis[axis];
        if (speed > 0)
            entry = MAX(entry, gap / speed);
        else if (gap > 0)
            return false;
        else if (speed < 0)
            exit = MIN(exit, gap / speed);
    }
    return entry <= exit;
}
