/* What a live switch tells the outside: over HTTP, and by sFlow. */
#include "control/config/compiler.h"

static bool is_loopback(const struct ip_address *address)
{
    static const struct ip_address loopback_v6 = {.bytes[15] = 1, .family = IP_V6};

    return address->family == IP_V4 ? address->bytes[0] == 127 : ip_equal(address, &loopback_v6);
}

static bool draft_whole(struct compiler *compiler, const struct section *section, void *draft,
                        size_t size)
{
    return require_keys(compiler, section) && draft_start(compiler, section->kind, draft, size) &&
           draft_apply(compiler, section, draft);
}

static bool compile_http(struct compiler *compiler, const struct section *section,
                         struct http_params *http)
{
    struct http_draft draft;

    if (!draft_whole(compiler, section, &draft, sizeof(draft)))
        return false;
    if (!draft.enabled)
        return true;
    memcpy(http, &draft.http, sizeof(*http));
    if (!is_loopback(&http->address))
        warn_at(compiler, place_of_key(section, "address"),
                "%s is not a loopback address: anyone who can reach it can read the counters, the "
                "configuration and the start of dropped frames",
                ip_format(&http->address, (char[IP_TEXT_BYTES]){""}));
    return true;
}

static bool compile_sflow(struct compiler *compiler, const struct section *section,
                          struct sflow_params *sflow)
{
    struct place interval = place_of_key(section, "counter_interval");
    struct sflow_draft draft;

    if (!draft_whole(compiler, section, &draft, sizeof(draft)))
        return false;
    if (draft.counter_interval_ps % PS_PER_S)
        return REFUSE_AT(compiler, interval, "counter_interval = %s is not whole seconds",
                         interval.entry->text);
    draft.sflow.counter_interval_s = (uint32_t)(draft.counter_interval_ps / PS_PER_S);
    if (draft.enabled)
        memcpy(sflow, &draft.sflow, sizeof(*sflow));
    return true;
}

bool compile_export(struct compiler *compiler, struct live_params *live)
{
    const struct section *http = store_find(compiler->config, SECTION_HTTP, "");
    const struct section *sflow = store_find(compiler->config, SECTION_SFLOW, "");

    return (!http || compile_http(compiler, http, &live->http)) &&
           (!sflow || compile_sflow(compiler, sflow, &live->sflow));
}
