#include "tools/sim/replay/summary_lines.h"

#include <inttypes.h>

#define PORTS_TO_NAME 4

uint64_t counter_at(struct counter counter, uint32_t port)
{
    return load_raw64((const char *)counter.first + port * counter.stride_bytes);
}

uint64_t counter_sum(const struct snapshot *snapshot, struct counter counter)
{
    uint64_t sum = 0;

    for (uint32_t port = 0; port < snapshot->params->port_count; port++)
        sum += counter_at(counter, port);
    return sum;
}

const char *summary_noun(const struct snapshot *snapshot, uint64_t count)
{
    if (is_infiniband(&snapshot->params->global))
        return count == 1 ? "packet" : "packets";
    return count == 1 ? "frame" : "frames";
}

void summary_ports(const struct snapshot *snapshot, struct counter counter, FILE *out)
{
    const char *names[PORTS_TO_NAME];
    unsigned count = 0;

    for (uint32_t port = 0; port < snapshot->params->port_count; port++)
        if (counter_at(counter, port) && count++ < PORTS_TO_NAME)
            names[count - 1] = snapshot->params->ports[port].name;
    if (count > PORTS_TO_NAME)
        fprintf(out, " on %u ports", count);
    else
        for (unsigned index = 0; index < count; index++)
            fprintf(out, "%s%s", index ? ", " : " on ", names[index]);
    fputc('\n', out);
}

void summary_total(const struct snapshot *snapshot, const char *label, uint64_t packets,
                   const char *what, FILE *out)
{
    if (packets)
        fprintf(out, LABEL "%" PRIu64 " %s %s\n", label, packets, summary_noun(snapshot, packets),
                what);
}

void summary_count(const struct snapshot *snapshot, const char *label, struct counter counter,
                   const char *what, FILE *out)
{
    uint64_t packets = counter_sum(snapshot, counter);

    if (!packets)
        return;
    fprintf(out, LABEL "%" PRIu64 " %s %s", label, packets, summary_noun(snapshot, packets), what);
    summary_ports(snapshot, counter, out);
}
