/* What the fuzzers share. Each fuzz_NAME.c is one libFuzzer program. */
#pragma once

#include "atlas/atlas.h"
#include "base/array.h"
#include "protocol/reader.h"
#include "scene/scene.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each fuzzer defines it: true if the input's own bytes are under test, not only the values that they spell.
 */
extern const bool input_is_message;

/* Makes the input the only folder that the code under test can read; false if it is not msgpack. The input
 * maps each file's name to its content: bytes stand for themselves, an array for JSON Lines, a map with a
 * "document" and a "binary" for a .glb file, and any other value for JSON. */
bool folder_mount(const uint8_t *data, size_t size);
void folder_unmount(void);
/* Adds a file, or hides one of the same name. Takes over the bytes. */
void folder_add(const char *name, byte_array bytes);
/* Corrects the checksum that ends a saved layout, since no mutation would get past it. */
void layout_reseal(uint8_t *bytes, size_t size);

/* Ends the run with a finding unless `result` is STATUS_OK. */
void promise_holds(const char *promise, status result, const error *err);
/* Yields whether `result` is STATUS_OK. A refusal must come with its status and a message. */
bool promise_answered(status result, const error *err);
/* A scene that was accepted survives the wire, is laid out or refused, and exports to a file that loads. */
void promise_usable(const scene *snapshot);
/* The same, in an atlas that may remember a layout. */
void promise_usable_in(atlas *packer, const scene *snapshot);
