/* Which options go together. */
#pragma once

#include "client/cli/arguments.h"

/* A failure is bad usage. */
status combinations_check(const syntax *form, const arguments *given, error *err);
