/* Gives instances their radiosity patches, which are kept in groups of LANES. A large instance has whole
 * groups. Small ones that arrive in a crowd share groups with their neighbours, since a box needs a tenth of
 * one. */
#pragma once

#include "bake/scene/instances.h"

/* Takes the first group, which belongs to nobody. */
void patch_groups_init(instance_table *table, allocator *memory);
/* Gives patches to these instances, which have their shapes, bounds and flags. It sets `groups`,
 * `next_in_group`, and the record's `first_patch` and `mesh_patch_count`. */
void patch_groups_take(instance_table *table, allocator *memory, const index_array *slots);
/* Takes back an instance's patches. Returns its group if others are left in that, and otherwise NONE. Such a
 * group must be placed again. */
uint32_t patch_groups_return(instance_table *table, allocator *memory, uint32_t slot);
/* Tells the device of a change to the flags of an instance that has patches. */
void patch_groups_resend(const instance_table *table, allocator *memory, uint32_t slot);
