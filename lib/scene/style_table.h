/* Numbers the names of styles. The versions of a scene share one table until a new name comes. */
#pragma once

#include "base/array.h"

#define NO_STYLE UINT32_MAX

typedef struct style_table style_table;

/* With "static", "flicker", "pulse" and "strobe". */
style_table *style_table_create(void);
style_table *style_table_retain(style_table *table);
void style_table_release(style_table *table);

const text_array *style_table_names(const style_table *table);
/* 0 for NULL, and NO_STYLE for a name that has no number. */
uint32_t style_table_number(const style_table *table, const char *name);
/* Gives a new name the next number, in a copy if the table is shared. Fails past LIMIT_STYLES. */
status style_table_enter(style_table **table, const char *name, error *err);
