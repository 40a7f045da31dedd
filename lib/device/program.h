/* Builds the kernels for a device. */
#pragma once

#include "device/opencl.h"

/* Fills in the device's kernels: all of them, or none. */
status program_build(device *compute, error *err);
void program_release(device *compute);
