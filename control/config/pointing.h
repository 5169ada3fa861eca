/* Shows where in a line of text a fault is. */
#pragma once

#include <stddef.h>

#include "pipeline/base/error.h"

/* How many characters the first `bytes` of UTF-8 text hold. */
size_t text_characters(const char *text, size_t bytes);

/* Appends two lines: the text, or the part around the byte `at`, and a mark under that. */
void error_point_at(struct error *error, const char *text, size_t at);
