/* Holds the ports' bit error rates, measured or set by the fabric's file, against the limits. */
#include <math.h>
#include <stdlib.h>

#include "pipeline/packet/noise.h"
#include "tools/sim/fabric/check/check.h"
#include "tools/sim/fabric/routing_state.h"

struct rated_end {
    double rate;
    uint32_t end;
    bool is_measured;
};

static double modelled_rate(const struct checked_fabric *fabric, uint32_t index)
{
    const struct topology *topology = fabric->topology;
    uint32_t node = topology->ends[index].node;
    const struct link_params *link = node < topology->host_count
                                         ? &fabric->spec->link
                                         : &routing_kind_of(fabric->routing, node)
                                                ->ports[index - topology->nodes[node].first_end]
                                                .link;

    return fmax((double)link->error_rate / (double)ERROR_RATE_BITS, fabric->injected_rates[index]);
}

static int compare_worst_first(const void *a, const void *b)
{
    const struct rated_end *first = a, *second = b;

    if (first->rate != second->rate)
        return first->rate > second->rate ? -1 : 1;
    return first->end < second->end ? -1 : 1;
}

static bool add_rows(const struct checked_fabric *fabric, const double *measured,
                     struct rated_end *poor, json_t *rows, struct error *error)
{
    uint32_t count = 0;
    bool ok = true;

    for (uint32_t end = 0; end < fabric->topology->end_count; end++) {
        double rate = fmax(measured[end], modelled_rate(fabric, end));

        if (rate >= GOOD_ERROR_RATE)
            poor[count++] = (struct rated_end){rate, end, rate == measured[end]};
    }
    qsort(poor, count, sizeof(*poor), compare_worst_first);
    for (const struct rated_end *at = poor; ok && at < poor + count; at++) {
        json_t *verdict =
            BUILD_OBJECT(VALUE("bit_error_rate", json_real(at->rate)),
                         TEXT("verdict", at->rate > BAD_ERROR_RATE ? "bad" : "marginal"),
                         TEXT("basis", at->is_measured ? "measured" : "file"));

        ok = add_row(rows, build_merge(link_end_json(fabric->topology, at->end), verdict), error);
    }
    return ok;
}

bool check_error_rates(const struct checked_fabric *fabric, json_t *rows,
                       const struct warning_sink *warnings, struct error *error)
{
    const struct topology *topology = fabric->topology;
    const char *path = fabric->spec->error_rates_path;
    double *measured = calloc(topology->end_count, sizeof(*measured));
    struct rated_end *poor = calloc(topology->end_count, sizeof(*poor));
    bool ok = (measured && poor) || FAIL_NO_MEMORY(error);

    for (uint32_t end = 0; ok && end < topology->end_count; end++)
        measured[end] = -1;
    ok = ok && (!path || read_error_rates(path, topology, measured, warnings, error)) &&
         add_rows(fabric, measured, poor, rows, error);
    free(measured);
    free(poor);
    return ok;
}
