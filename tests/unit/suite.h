/* Each test_*.c is a program of its own, and defines this. */
#pragma once

#include <check.h>

Suite *test_suite(void);
