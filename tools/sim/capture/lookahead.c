#include "tools/sim/capture/lookahead.h"

#include <string.h>

static ssize_t read_on(struct lookahead *ahead, void *to, size_t bytes, struct error *error)
{
    ssize_t count = source_read(ahead->source, ahead->read_bytes, to, bytes, error);

    if (count > 0)
        ahead->read_bytes += count;
    return count;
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
