/* Quantities as people write them: "8MiB", "100G", "600ns", "5m", "12.5%". */
#pragma once

#include <stdint.h>

#include "pipeline/base/error.h"

#define UNIT_TEXT_BYTES 32

/*
 * Each takes the whole of `text`, and rounds a fraction to the nearest whole result. Only zero may
 * go without a unit. On failure the error holds the cause alone, without the text or a place.
 */
bool size_parse(const char *text, uint64_t *bytes, struct error *error);
bool rate_parse(const char *text, uint64_t *bps, struct error *error);
bool duration_parse(const char *text, uint64_t *ps, struct error *error);
bool length_parse(const char *text, uint64_t *mm, struct error *error);
bool percent_parse(const char *text, uint64_t *ppm, struct error *error);
/* A whole number, in decimal or after "0x". */
bool integer_parse(const char *text, uint64_t *value, struct error *error);
/* A number with no unit, exactly: "0.25" is 25 / 100. */
bool decimal_parse(const char *text, uint64_t *numerator, uint64_t *denominator,
                   struct error *error);

/* Each writes short text that parses back to the same value, and returns `text`. */
const char *size_format(uint64_t bytes, char text[UNIT_TEXT_BYTES]);
const char *rate_format(uint64_t bps, char text[UNIT_TEXT_BYTES]);
const char *duration_format(uint64_t ps, char text[UNIT_TEXT_BYTES]);
const char *length_format(uint64_t mm, char text[UNIT_TEXT_BYTES]);
const char *percent_format(uint64_t ppm, char text[UNIT_TEXT_BYTES]);
const char *integer_format(uint64_t value, char text[UNIT_TEXT_BYTES]);

/* Three significant digits, as in "1.43MB", for a figure that is only about right. */
const char *size_format_rounded(uint64_t bytes, char text[UNIT_TEXT_BYTES]);
const char *rate_format_rounded(uint64_t bps, char text[UNIT_TEXT_BYTES]);
const char *duration_format_rounded(uint64_t ps, char text[UNIT_TEXT_BYTES]);
