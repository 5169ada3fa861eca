/*
 * What a fuzz target defines, and what it may use. With libfuzzer.c it becomes a fuzzer, and with
 * kept_inputs.c a unit test that runs its seeds. Either runs from the project's root.
 */
#pragma once

#include <stdio.h>
#include <string.h>

#include "control/config/config.h"
#include "test/support/unit.h"

/* Parts an input into files, packets or requests. Unlike a length, it survives an insertion. */
#define PART_END "\n%%\n"

struct bytes {
    const uint8_t *data;
    size_t length;
};

#define BYTES_OF(text) ((struct bytes){(const uint8_t *)(text), strlen(text)})

/* Each target defines these. The first is called once, before either of the others. */
void target_start(void);
/* Calls seed_write and seed_end for each seed that is not a file in inputs/. */
void target_sow(void);
/* Returns whether the product accepted the input, as it must some seed. */
bool target_run(struct bytes input);

/* Adds to the seed that is being made. */
void seed_write(const void *data, size_t length);
void seed_write_text(const char *text);
void seed_write_file(const char *path);
void seed_end(void);
/* A seed from each of the one or more files that the pattern matches. */
void seed_each_file(const char *pattern);

/* Defined by whatever runs the target. */
void seed_take(struct bytes seed);
/* The target's own, and those in inputs/. */
void seeds_sow(void);

/* 0 once the input is used up. */
uint8_t take_byte(struct bytes *input);
/* False once the input is used up. */
bool take_part(struct bytes *input, struct bytes *part);
/* Up to the first newline or NUL. The caller frees it. */
char *take_line(struct bytes *input);

/* From malloc and of exactly that length, so that a sanitizer sees a read past its end. */
void *bytes_copy(struct bytes bytes);

/* Whether a path in it could lead to a device or a kernel's file, which no target may open. */
bool names_system_file(struct bytes input);

/* The path of a file in a folder that is removed at exit. It lasts until the next call. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, struct bytes content);

/* Takes any text. */
FILE *nowhere(void);
extern const struct warning_sink unheard_warnings;

/* Always false. A refusal must have a failing status and a message. */
bool refused(const struct error *error);

/* Ends the run with the error's message unless `is_done`. */
void require_done(bool is_done, const struct error *error);

struct switch_params *compile_text(const char *text, struct live_params *live);
