/* Unpacks a source that gzip has compressed, as it is read. One thread owns each. */
#pragma once

#include "tools/sim/capture/source.h"

struct gunzip;

bool gunzip_recognises(const uint8_t *start, size_t count);

/* `start` is what has been read of the source so far: no more than a header. */
struct gunzip *gunzip_create(struct source *source, const uint8_t *start, size_t count,
                             struct error *error);
void gunzip_free(struct gunzip *gunzip);

/* As source_read. It gives 0 only once every checksum has held. */
ssize_t gunzip_read(struct gunzip *gunzip, void *to, size_t bytes, struct error *error);

uint64_t gunzip_source_bytes(const struct gunzip *gunzip);
