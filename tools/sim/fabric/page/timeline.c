/* The run over time: what each job delivered, and the events. */
#include "tools/sim/fabric/page/tale.h"

#define EVENTS_TO_LIST 16

struct rates {
    const struct traffic *traffic;
    double interval_ns;
};

static double rate_of(const void *context, size_t index)
{
    const struct rates *rates = context;

    return (double)rates->traffic->series_bytes[index] * 8e9 / rates->interval_ns;
}

void tell_throughput(const struct tale *tale)
{
    const struct simulation *simulation = tale->simulation;
    const struct fabric_spec *spec = simulation->spec;
    uint32_t count = RTE_MIN(spec->job_count, (uint32_t)HUE_COUNT);
    struct curve curves[HUE_COUNT];
    struct point corner = {.x = tale->run_ns};
    struct plot plot;

    for (uint32_t job = 0; job < count; job++) {
        struct rates rates = {simulation->job_results[job].traffic,
                              ps_to_ns(network_interval_ps(simulation->network))};

        curve_of_rates(&curves[job], rates.traffic->series_count, rates.interval_ns, rate_of,
                       &rates);
        corner = curve_corner(&curves[job], corner);
    }
    if (corner.y == 0)
        return;
    plot_begin_curves(&plot, page_begin_section(tale->page, "throughput", "Throughput"),
                      "Payload delivered", "to all of a job's hosts together",
                      scale_for(QUANTITY_NS, 0, corner.x), scale_for(QUANTITY_BPS, 0, corner.y));
    for (uint32_t event = 0; event < tale->event_count && event < EVENTS_TO_LIST; event++)
        plot_moment(&plot, ps_to_ns(spec->events[event].at_ps), spec->events[event].name);
    for (uint32_t job = 0; job < count; job++)
        plot_curve(&plot, &curves[job], job, spec->jobs[job].name);
    plot_end(&plot);
    page_end_section(tale->page);
}

static struct words words_of_links(const struct tale *tale, const struct link_choice *links)
{
    struct words which = links->second[0]  ? words_of("%s – %s", links->first, links->second)
                         : links->first[0] ? words_of("all of %s", links->first)
                                           : words_of("all");

    if (links->share_ppm < PPM_CERTAIN)
        which = words_of("%.4g%% of %s between switches", 100.0 * links->share_ppm / PPM_CERTAIN,
                         which.text);
    if (tale->topology->plane_count == 1)
        return which;
    return words_of("%s, in %s", which.text,
                    links->plane == ALL_PLANES ? "every plane" : WORDS("plane %u", links->plane));
}

static struct words words_of_action(const struct event_spec *event)
{
    if (event->action == EVENT_SPEED)
        return words_of("speed %s", event->speed_bps ? RATE(event->speed_bps)
                                                     : SHARE(event->speed_ppm, PPM_CERTAIN));
    if (event->action == EVENT_ERRORS)
        return words_of(event->error_rate ? "bit errors" : "no more bit errors");
    return words_of(event->action == EVENT_UP ? "up" : "down");
}

static void note_lost_links(const struct tale *tale)
{
    uint32_t down = 0, slow = 0;

    for (uint32_t index = 0; index < tale->topology->end_count; index++) {
        const struct link_end *end = &tale->topology->ends[index];

        down += index < end->peer && !end->up;
        slow += index < end->peer && end->up && end->speed_bps < end->built_speed_bps;
    }
    if (!down && !slow)
        return;
    page_begin_finding(
        tale->page, GRAVITY_NOTE,
        WORDS("Events left %s%s%s", down ? WORDS("%s down", THINGS(down, "link")) : "",
              down && slow ? " and " : "", slow ? WORDS("%s slowed", THINGS(slow, "link")) : ""));
    page_end_finding(tale->page, NULL, "events");
}

void tell_events(const struct tale *tale)
{
    const struct fabric_spec *spec = tale->simulation->spec;

    if (!spec->event_count)
        return;

    FILE *out = page_begin_section(tale->page, "events", "Events");

    note_lost_links(tale);
    html(out, "<div class=\"wide\"><table><tr><th class=\"text\">Event</th><th>At</th>"
              "<th class=\"text\">Action</th><th class=\"prose\">Links</th></tr>\n");
    for (uint32_t index = 0; index < spec->event_count && index < EVENTS_TO_LIST; index++) {
        const struct event_spec *event = &spec->events[index];

        html(out,
             "<tr><td class=\"text\">%s</td><td>%s%s</td><td class=\"text\">%s</td>"
             "<td class=\"prose\">%s</td></tr>\n",
             event->name, TIME(ps_to_ns(event->at_ps)),
             index < tale->event_count ? "" : ", after the end", words_of_action(event).text,
             words_of_links(tale, &event->links).text);
    }
    html(out, "</table></div>\n");
    if (spec->event_count > EVENTS_TO_LIST)
        html(out, "<p class=\"hint\">Left out: %s.</p>\n",
             THINGS(spec->event_count - EVENTS_TO_LIST, "later event"));
    page_end_section(tale->page);
}
