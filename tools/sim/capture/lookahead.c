#include "tools/sim/capture/lookahead.h"

#include <string.h>

#include "pipeline/base/bits.h"

#define DAMAGE_SEARCH_BYTES (256 << 20)

static ssize_t read_on(struct lookahead *ahead, void *to, size_t bytes, struct error *error)
{
    ssize_t count = ahead->gunzip ? gunzip_read(ahead->gunzip, to, bytes, error)
                                  : source_read(ahead->source, ahead->read_bytes, to, bytes, error);

    ahead->has_failed |= count < 0;
    if (count > 0)
        ahead->read_bytes =
            ahead->gunzip ? gunzip_source_bytes(ahead->gunzip) : ahead->read_bytes + count;
    return count;
}

static bool refuse_other_packing(const struct lookahead *ahead, struct error *error)
{
    static const struct {
        uint32_t magic;
        uint32_t mask;
        const char *command;
    } packings[] = {
        {0x28b52ffd, UINT32_MAX, "zstdcat"}, {0xfd377a58, UINT32_MAX, "xzcat"},
        {0x04224d18, UINT32_MAX, "lz4cat"},  {0x504b0304, UINT32_MAX, "funzip"},
        {0x425a6830, 0xfffffff0, "bzcat"},   {0x1f8b0800, 0xffffffe0, "zcat"},
    };

    for (size_t index = 0; index < sizeof(packings) / sizeof(*packings); index++)
        if (ahead->end >= sizeof(uint32_t) &&
            (load_be32(ahead->bytes) & packings[index].mask) == packings[index].magic)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: is compressed, and not just by gzip; unpack it with %s",
                        source_name(ahead->source), packings[index].command);
    return true;
}

bool lookahead_open(struct lookahead *ahead, struct source *source, size_t header_bytes,
                    struct error *error)
{
    ahead->source = source;
    if (!lookahead_fill(ahead, header_bytes, header_bytes, error))
        return false;
    if (gunzip_recognises(ahead->bytes, ahead->end)) {
        ahead->gunzip = gunzip_create(source, ahead->bytes, ahead->end, error);
        memset(ahead->bytes, 0, ahead->end);
        ahead->end = 0;
        if (!ahead->gunzip || !lookahead_fill(ahead, header_bytes, header_bytes, error))
            return false;
    }
    return refuse_other_packing(ahead, error);
}

void lookahead_close(struct lookahead *ahead)
{
    gunzip_free(ahead->gunzip);
}

void lookahead_look_for_damage(struct lookahead *ahead, struct error *error)
{
    ssize_t count = ahead->gunzip != NULL;

    for (size_t bytes = 0; count > 0 && bytes < DAMAGE_SEARCH_BYTES; bytes += count)
        count = read_on(ahead, ahead->bytes, sizeof(ahead->bytes), error);
}

bool lookahead_fill(struct lookahead *ahead, size_t least, size_t most, struct error *error)
{
    memmove(ahead->bytes, lookahead_next(ahead), lookahead_count(ahead));
    ahead->end -= ahead->start;
    ahead->start = 0;
    for (ssize_t count = 1; count && ahead->end < least; ahead->end += count) {
        count = read_on(ahead, ahead->bytes + ahead->end, most - ahead->end, error);
        if (count < 0)
            return false;
    }
    return true;
}

ssize_t lookahead_take(struct lookahead *ahead, void *to, size_t bytes, struct error *error)
{
    size_t count = lookahead_count(ahead) < bytes ? lookahead_count(ahead) : bytes;

    if (!count)
        return read_on(ahead, to, bytes, error);
    memcpy(to, lookahead_next(ahead), count);
    ahead->start += count;
    return (ssize_t)count;
}
