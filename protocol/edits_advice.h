/* Finds the edits that were probably meant for another item: those that create one that is nearly named like
 * another, and those that remove what is not there. */
#pragma once

#include "base/array.h"
#include "protocol/reader.h"
#include "scene/scene.h"

/* Appends warnings about a transaction that is yet to be applied to `base`. It may be malformed. */
void edits_advise(const msgpack_object *edits, const scene *base, text_array *warnings);
/* Adds the first warning, if there is one, to the message of a refusal, and yields its status. */
status advice_explain(const text_array *warnings, error *err);
