/* What changed from one save of a scene file to the next. */
#pragma once

#include "client/lib/transaction.h"

/* The edits that turn `before` into `after`, for the caller to destroy. The source file is left out if all
 * that happened to it is that objects and lights moved, since an export writes their places back into it. */
transaction *difference_of_saves(const scene *before, const scene *after);
