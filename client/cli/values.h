/* Reads the text that follows an option: one parser for each kind of value. */
#pragma once

#include "client/cli/options.h"

option_parser value_parse_numbers;
option_parser value_parse_positive;
option_parser value_parse_version;
option_parser value_parse_field;
option_parser value_parse_direction;
option_parser value_parse_sun;
option_parser value_parse_sky;
option_parser value_parse_probe_counts;
option_parser value_parse_picture_size;
option_parser value_parse_switch;
option_parser value_parse_detail;
option_parser value_parse_port;
option_parser value_parse_shard;
option_parser value_parse_shard_count;
option_parser value_parse_sbatch_option;
option_parser value_parse_days;
option_parser value_parse_node_names;
option_parser value_parse_client_name;
option_parser value_parse_choice;
option_parser value_parse_quality;
option_parser value_parse_setting;

/* Splits a value of --switch. False unless it is a name, "=", and on, off or a level. */
bool value_split_switch(const char *text, size_t *name_length, float *level);
