#include "tools/sim/fabric/page/comparison.h"

#include <math.h>
#include <string.h>

#include "tools/sim/fabric/page/digest.h"
#include "tools/sim/report/page_file.h"

/* One job's section. */
struct drawing {
    const struct comparison *comparison;
    size_t job;
    FILE *out;
};

#define FOR_EACH_VARIANT(index, comparison) \
    for (unsigned(index) = 0; (index) < (comparison)->variant_count; (index)++)

static const struct job_digest *digest_of(const struct drawing *drawing, unsigned variant)
{
    return &drawing->comparison->variants[variant].jobs[drawing->job];
}

/* The number finds it in the table, however much of the name is cut. */
static struct words name_of(const struct drawing *drawing, unsigned variant)
{
    return words_of("%u. %s", variant + 1, drawing->comparison->variants[variant].name);
}

static bool has_long_names(const struct comparison *comparison)
{
    FOR_EACH_VARIANT(variant, comparison)
    if (strlen("64. ") + strlen(comparison->variants[variant].name) >= NAME_CHARACTERS)
        return true;
    return false;
}

/* False, with nothing begun, if no run has the figure `high`. */
static bool begin_rows(struct plot *plot, const struct drawing *drawing, struct rows_params params,
                       enum figure low, enum figure high)
{
    double least = INFINITY, most = 0;

    FOR_EACH_VARIANT(variant, drawing->comparison)
    {
        const struct sample *figures = digest_of(drawing, variant)->figures;

        least = figures[low].count ? fmin(least, figures[low].least) : least;
        most = fmax(most, figures[high].most);
        params.count += digest_of(drawing, variant)->run_count != 0;
    }
    if (most == 0)
        return false;
    params.has_long_names = has_long_names(drawing->comparison);
    /* The length of a bar means something only from 0. */
    params.x = scale_for(params.x.quantity, low == high ? 0 : least, most);
    plot_begin_rows(plot, drawing->out, &params);
    return true;
}

static struct words bar_words(const struct job_digest *digest, enum figure figure, double first)
{
    const struct sample *sample = &digest->figures[figure];

    if (!sample->count)
        return words_of(digest->unfinished_count ? "did not finish" : "none");

    double mean = sample_mean(sample);
    struct words value = figure == FIGURE_SLOWEST_BPS ? words_of_rate(mean) : words_of_time(mean);

    if (sample->count < digest->run_count)
        return words_of("%s in %s of %s", value.text, COUNT(sample->count),
                        COUNT(digest->run_count));
    return first > 0 ? words_of("%s, %.2f×", value.text, mean / first) : value;
}

static void draw_bars(const struct drawing *drawing, enum figure figure, const char *title)
{
    struct rows_params params = {
        .title = title,
        .remark = "the mean, and a dot for each seed; × is against the first",
        .x.quantity = figure == FIGURE_SLOWEST_BPS ? QUANTITY_BPS : QUANTITY_NS,
    };
    struct plot plot;
    double first = 0;

    if (!begin_rows(&plot, drawing, params, figure, figure))
        return;
    FOR_EACH_VARIANT(variant, drawing->comparison)
    {
        const struct job_digest *digest = digest_of(drawing, variant);
        const struct sample *sample = &digest->figures[figure];

        if (digest->run_count)
            plot_row(&plot, name_of(drawing, variant).text, bar_words(digest, figure, first).text);
        if (!sample->count)
            continue;
        plot_bar(&plot, variant, sample_mean(sample), sample->dots,
                 sample->count < MAX_DOTS ? sample->count : MAX_DOTS);
        first = first > 0 ? first : sample_mean(sample);
    }
    plot_end(&plot);
}

static void draw_ranges(const struct drawing *drawing, enum figure least, const char *title,
                        const char *remark)
{
    struct plot plot;

    if (!begin_rows(&plot, drawing, (struct rows_params){.title = title, .remark = remark}, least,
                    least + 3))
        return;
    FOR_EACH_VARIANT(variant, drawing->comparison)
    {
        const struct sample *four = &digest_of(drawing, variant)->figures[least];
        bool is_known = four[0].count && four[1].count && four[2].count && four[3].count;

        if (digest_of(drawing, variant)->run_count)
            plot_row(&plot, name_of(drawing, variant).text,
                     is_known ? WORDS("p99 %s", TIME(sample_mean(&four[2]))) : "none");
        if (is_known)
            plot_range(&plot, variant,
                       &(struct range){least == FIGURE_LATENCY_LEAST_NS ? sample_mean(&four[1])
                                                                        : four[0].least,
                                       sample_mean(&four[1]), sample_mean(&four[2]), four[3].most});
    }
    plot_end(&plot);
}

static void draw_rates(const struct drawing *drawing)
{
    size_t count = drawing->comparison->variant_count;
    struct point corner = {0};
    struct plot plot;

    for (unsigned variant = 0; variant < count && variant < HUE_COUNT; variant++)
        corner = curve_corner(&digest_of(drawing, variant)->rates, corner);
    if (corner.x == 0)
        return;
    plot_begin_curves(&plot, drawing->out, "Throughput",
                      WORDS("payload delivered, with the first seed%s",
                            count > HUE_COUNT ? WORDS(" of the first %d variants", HUE_COUNT) : ""),
                      scale_for(QUANTITY_NS, 0, corner.x), scale_for(QUANTITY_BPS, 0, corner.y));
    for (unsigned variant = 0; variant < count && variant < HUE_COUNT; variant++)
        if (digest_of(drawing, variant)->rates.count)
            plot_curve(&plot, &digest_of(drawing, variant)->rates, variant,
                       has_long_names(drawing->comparison) ? WORDS("%u", variant + 1)
                                                           : name_of(drawing, variant).text);
    plot_end(&plot);
    if (has_long_names(drawing->comparison))
        for (unsigned variant = 0; variant < count && variant < HUE_COUNT; variant++)
            html(drawing->out, "<p class=\"hint\"><span class=\"tag hue%u\">%u</span> %s</p>\n",
                 variant, variant + 1, drawing->comparison->variants[variant].name);
}

static void tell_job(struct page *page, const struct comparison *comparison, size_t job)
{
    const struct drawing drawing = {
        comparison, job,
        page_begin_section(page, WORDS("job%zu", job),
                           WORDS("Job %s", comparison->jobs[job].text))};

    if (!comparison->jobs[job].is_in_background)
        draw_bars(&drawing, FIGURE_COMPLETION_NS, "Completion time");
    draw_bars(&drawing, FIGURE_ROUND_NS, "Time of a round or step");
    draw_ranges(&drawing, FIGURE_FLOW_LEAST_NS, "Flow completion times", RANGE_REMARK);
    draw_bars(&drawing, FIGURE_SLOWEST_BPS, "The slowest flow");
    draw_ranges(&drawing, FIGURE_LATENCY_LEAST_NS, "Packet latency",
                "the box is from the median to p99, and the line goes on to the longest");
    draw_rates(&drawing);
    page_end_section(page);
}

static void tell_variants(struct page *page, const struct comparison *comparison)
{
    FILE *out = page_begin_section(page, "variants", "Variants");

    html(out, "<div class=\"wide\"><table><tr><th></th><th class=\"text\">Variant</th><th>Runs</th>"
              "<th>Finished</th><th>Dropped</th><th>Deepest queue</th>");
    html(out, comparison->has_pauses ? "<th>Pause frames</th></tr>\n" : "</tr>\n");
    FOR_EACH_VARIANT(index, comparison)
    {
        const struct variant_digest *variant = &comparison->variants[index];

        html(out,
             "<tr><td><span class=\"tag hue%u\">%u</span></td><td class=\"prose\">%s</td>"
             "<td>%s</td><td class=\"%s\">%s</td><td class=\"%s\">%s</td><td>%s</td>",
             index % HUE_COUNT, index + 1, variant->name, COUNT(variant->run_count),
             variant->finished_count < variant->run_count ? "error" : "",
             COUNT(variant->finished_count), variant->dropped_packets ? "error" : "",
             COUNT(variant->dropped_packets), SIZE(variant->peak_queue_bytes));
        if (comparison->has_pauses)
            html(out, "<td>%s</td>", COUNT(variant->pfc_sent));
        html(out, "</tr>\n");
    }
    html(out, "</table></div>\n<p class=\"hint\">Counts are of all a variant's runs together. A "
              "median or p99 below is the mean of theirs.");
    if (comparison->undrawn_run_count)
        html(out, " Left out: %s of variants after the first %d.",
             THINGS(comparison->undrawn_run_count, "run"), MAX_COMPARED_VARIANTS);
    if (comparison->has_more_jobs)
        html(out, " Left out: jobs after the first %d.", MAX_COMPARED_JOBS);
    html(out, "</p>\n");
    page_end_section(page);
}

static void tell_mishaps(struct page *page, const struct mishaps *mishaps, enum gravity gravity,
                         const char *what)
{
    if (!mishaps->count)
        return;

    FILE *out =
        page_begin_finding(page, gravity, WORDS("%s %s", THINGS(mishaps->count, "run"), what));

    html(out, "<ul>");
    for (size_t index = 0; index < mishaps->count && index < MAX_TOLD_RUNS; index++)
        html(out, "<li><b>%s</b> with seed %lu %s.</li>\n", mishaps->first[index].variant.text,
             mishaps->first[index].seed, mishaps->first[index].what.text);
    if (mishaps->count > MAX_TOLD_RUNS)
        html(out, "<li>%s more.</li>", COUNT(mishaps->count - MAX_TOLD_RUNS));
    html(out, "</ul>\n");
    page_end_finding(page, "See where, with swctl fabric run --report and that run's settings",
                     "variants");
}

bool comparison_write(const struct comparison *comparison, const char *page_path,
                      const char *fabric_path, struct error *error)
{
    struct page *page = page_create(error);

    if (!page)
        return false;
    tell_mishaps(page, &comparison->unfinished, GRAVITY_ERROR, "did not finish");
    tell_mishaps(page, &comparison->lossy, GRAVITY_WARNING, "dropped packets");
    tell_variants(page, comparison);
    for (size_t job = 0; job < comparison->job_count; job++)
        tell_job(page, comparison, job);

    bool written = page_file_write(
        page_path, page,
        &(struct page_heading){
            .title = WORDS("Sweep of %s", base_name(fabric_path)),
            .subtitle = WORDS("%s of %s%s", THINGS(comparison->run_count, "run"),
                              comparison->undrawn_run_count ? "more than " : "",
                              THINGS(comparison->variant_count, "variant")),
            .all_well = "Every job of every run finished, and no packet was dropped.",
        },
        error);

    page_free(page);
    return written;
}
