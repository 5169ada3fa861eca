/*
 * The bytes of one input, which any number of readers may go through, each at its own pace. A file
 * holds no descriptor between reads, so there can be more inputs than descriptors.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "pipeline/base/error.h"

struct source;

/* "-" is standard input. `path` must outlive the source. */
struct source *source_open(const char *path, struct error *error);
void source_close(struct source *source);

/* For messages. */
const char *source_name(const struct source *source);
const struct stat *source_status(const struct source *source);

/* A pipe, whose bytes come only once and whose size is not known. */
bool source_is_stream(const struct source *source);

/* Lets a stream be read again, by keeping its bytes in a nameless file. Call it before reading. */
bool source_keep(struct source *source, const char *folder, struct error *error);

/*
 * Returns how many bytes it read: 0 at the end, and -1 on failure. `offset` is at most as far as
 * reading has come; of a stream that is not kept, exactly that far.
 */
ssize_t source_read(struct source *source, uint64_t offset, void *to, size_t bytes,
                    struct error *error);
