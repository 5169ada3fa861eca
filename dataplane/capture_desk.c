#include "dataplane/capture_desk.h"

#include <inttypes.h>
#include <stdlib.h>

#include <event2/event.h>

#include "control/config/text.h"
#include "control/config/values.h"
#include "control/view/build.h"
#include "dataplane/team.h"

#define ID_BYTES 24

struct lease {
    char id[ID_BYTES];
    /* Counted by the timer, so that time in which no request could be heard does not count. */
    unsigned silent_s;
};

struct capture_desk {
    struct dataplane *dataplane;
    struct event *timer;
    struct capture *captures[MAX_CAPTURES]; /* NULL where there is room */
    struct lease leases[MAX_CAPTURES];
};

/* The caller then frees it. */
static struct capture *detach(struct capture_desk *desk, unsigned slot)
{
    struct capture *capture = desk->captures[slot];

    desk->captures[slot] = NULL;
    team_set_captures(dataplane_team(desk->dataplane), desk->captures);
    return capture;
}

static void on_second(evutil_socket_t fd, short what, void *context)
{
    struct capture_desk *desk = context;

    (void)fd;
    (void)what;
    for (unsigned slot = 0; slot < MAX_CAPTURES; slot++)
        if (desk->captures[slot] && ++desk->leases[slot].silent_s > CAPTURE_LEASE_S)
            capture_free(detach(desk, slot));
}

struct capture_desk *capture_desk_create(struct dataplane *dataplane, struct event_base *events)
{
    struct capture_desk *desk = calloc(1, sizeof(*desk));

    if (!desk)
        return NULL;
    desk->dataplane = dataplane;
    desk->timer = event_new(events, -1, EV_PERSIST, on_second, desk);
    if (desk->timer && event_add(desk->timer, &(struct timeval){.tv_sec = 1}) == 0)
        return desk;
    capture_desk_free(desk);
    return NULL;
}

void capture_desk_free(struct capture_desk *desk)
{
    if (!desk)
        return;
    for (unsigned slot = 0; slot < MAX_CAPTURES; slot++)
        if (desk->captures[slot])
            capture_free(detach(desk, slot));
    if (desk->timer)
        event_free(desk->timer);
    free(desk);
}

unsigned capture_desk_count(const struct capture_desk *desk)
{
    unsigned count = 0;

    for (unsigned slot = 0; slot < MAX_CAPTURES; slot++)
        count += desk->captures[slot] != NULL;
    return count;
}

#define WISH(field) \
    .offset = offsetof(struct capture_wish, field), .size = sizeof((struct capture_wish){0}.field)

static bool read_wish(const struct message *request, struct capture_wish *wish, struct error *error)
{
    static const struct choice directions[] = {{"in", PCAPNG_INBOUND},
                                               {"out", PCAPNG_OUTBOUND},
                                               {"both", PCAPNG_INBOUND | PCAPNG_OUTBOUND},
                                               {0}};
    static const struct key keys[] = {
        {"direction", &type_choice, WISH(directions), .choices = directions},
        {"snap", &type_integer, WISH(snap_bytes), .min = 1, .max = MAX_SNAP_BYTES},
        {"count", &type_integer, WISH(most_packets), .min = 1, .max = INT64_MAX},
        {"duration", &type_duration, WISH(duration_ps), .min = PS_PER_MS, .max = 30 * PS_PER_DAY},
    };

    *wish = (struct capture_wish){.ports = request_field(request, "ports"),
                                  .filter = request_field(request, "filter"),
                                  .directions = PCAPNG_INBOUND | PCAPNG_OUTBOUND,
                                  .snap_bytes = MAX_SNAP_BYTES};
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        const char *text = request_field(request, key->name);

        if (text[0] && !key_parse(key, text, wish, error)) {
            error_prepend(error, "%s %s: ", key->name, EXCERPT(text));
            return false;
        }
    }
    return true;
}

bool capture_desk_start(struct capture_desk *desk, const struct message *request,
                        struct reply *reply, struct error *error)
{
    struct dataplane *dataplane = desk->dataplane;
    uint64_t now_unix_ns = system_time_ns(CLOCK_REALTIME);
    struct capture_wish wish;
    unsigned slot = 0;

    if (!read_wish(request, &wish, error))
        return false;
    while (slot < MAX_CAPTURES && desk->captures[slot])
        slot++;
    if (slot == MAX_CAPTURES)
        return FAIL(error, STATUS_SYSTEM, "%d captures are running, which is the limit",
                    MAX_CAPTURES);
    desk->captures[slot] = capture_create(&wish, dataplane_params(dataplane),
                                          dataplane_describe(dataplane).cpu_count, error);
    if (!desk->captures[slot])
        return false;
    capture_begin(desk->captures[slot], dataplane_now_ps(dataplane),
                  system_time_ns(CLOCK_REALTIME));
    desk->leases[slot].silent_s = 0;
    (void)snprintf(desk->leases[slot].id, ID_BYTES, "%" PRIx64 "-%u", now_unix_ns, slot);
    team_set_captures(dataplane_team(dataplane), desk->captures);
    return reply_add_line(reply, BUILD_OBJECT(TEXT("capture", desk->leases[slot].id)), error);
}

/* A line of JSON, and then the blocks. */
static bool answer(struct capture *capture, bool reads, bool ends, uint64_t now_ps,
                   struct reply *reply, struct error *error)
{
    struct payload blocks = {0};
    FILE *file = open_memstream(&blocks.bytes, &blocks.length);

    if (!file)
        return FAIL_NO_MEMORY(error);

    bool written = (!reads || capture_write(capture, file)) &&
                   (!ends || capture_write_ending(capture, now_ps, file));
    struct capture_progress progress = capture_progress(capture, now_ps);
    bool answered =
        ((fclose(file) == 0 && written) || FAIL_NO_MEMORY(error)) &&
        reply_add_line(reply,
                       BUILD_OBJECT(COUNTER(&progress, packets), COUNTER(&progress, missed),
                                    FLAG("complete", progress.is_complete)),
                       error) &&
        reply_add_bytes(reply, blocks, error);

    free(blocks.bytes);
    return answered;
}

bool capture_desk_read(struct capture_desk *desk, const struct message *request,
                       struct reply *reply, struct error *error)
{
    const char *id = request_field(request, "capture"), *action = request_field(request, "action");
    bool ends = strcmp(action, "stop") == 0, reads = ends || strcmp(action, "read") == 0;
    unsigned slot = 0;

    if (!reads && strcmp(action, "keep") != 0)
        return REFUSE(error, "the action is '%s', and must be read, keep or stop", EXCERPT(action));
    while (slot < MAX_CAPTURES && !(desk->captures[slot] && strcmp(desk->leases[slot].id, id) == 0))
        slot++;
    if (slot == MAX_CAPTURES)
        return FAIL(error, STATUS_SYSTEM,
                    "the capture has ended: nothing read it for %d s, or the dataplane was "
                    "started again",
                    CAPTURE_LEASE_S);
    desk->leases[slot].silent_s = 0;

    struct capture *capture = ends ? detach(desk, slot) : desk->captures[slot];
    bool answered = answer(capture, reads, ends, dataplane_now_ps(desk->dataplane), reply, error);

    if (ends)
        capture_free(capture);
    return answered;
}
