/* The release. The Makefile reads it here, and the libraries' sonames end in its first number, which rises
 * only if programs that were built against an earlier release would break. */
#pragma once

#define RELEASE_VERSION "1.0.0"
