/* Many patches find the same small source, or parts of one. This merges what they found into one box for each
 * source. */
#pragma once

#include "bake/guiding/source_cluster.h"
#include "bake/guiding/source_search.h"

/* Brings the clusters up to date with what the search has found. Only those that have lost a source, or lie
 * beside a new one, are merged again. */
void clusters_update(cluster_array *clusters, source_search *search);
