/* The limits that keep a damaged file from hanging lumel-import or exhausting the machine. */
#pragma once

#include <stddef.h>

/* Caps the process's memory and time, in proportion to the bytes that it has to read. */
void confine_process(size_t size);
