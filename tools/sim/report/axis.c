#include "tools/sim/report/axis.h"

#include <math.h>
#include <stdlib.h>

#define SQUEEZE_WIDTH 44                      /* enough for its length to be written in it */
#define ALL_SQUEEZES_WIDTH (PLOT_WIDTH / 4)   /* if there are too many for that */
#define CALM_TRAFFIC_WIDTH (PLOT_WIDTH / 3.0) /* more, shared among those with steady traffic */
#define LEAST_PACKETS_TO_SHOW 16              /* in a stretch, on average */

/* How many times larger a squeeze must make the rest, to be worth an uneven axis. */
#define IDLE_GAIN 2
#define CALM_GAIN 16

/* A run of slices that are of too little interest. */
struct lull {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t packets;
    uint64_t idle_ns;
};

struct lulls {
    uint64_t end_ns; /* of the axis */
    uint64_t packets;
    uint64_t kept_ns; /* outside the lulls */
    size_t count;
    struct lull of[MAX_SLICES];
};

static uint64_t length_of(const struct lull *lull)
{
    return lull->end_ns - lull->start_ns;
}

static int earliest_first(const void *first, const void *second)
{
    const struct lull *a = first, *b = second;

    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int longest_first(const void *first, const void *second)
{
    uint64_t a = length_of(first), b = length_of(second);

    return a == b ? earliest_first(first, second) : a < b ? 1 : -1;
}

static void find_lulls(const struct history *history, enum interest least, struct lulls *lulls)
{
    size_t count = history->count;

    /* Timers can run on long after the traffic. */
    if (count > 1 && history->slices[count - 1].interest == INTEREST_IDLE)
        count--;
    lulls->end_ns = lulls->kept_ns = history->slices[count - 1].end_ns;
    lulls->packets = lulls->count = 0;
    for (const struct slice *slice = history->slices; slice < history->slices + count; slice++) {
        lulls->packets += slice->packets;
        if (slice->interest >= least)
            continue;
        if (slice == history->slices || slice[-1].interest >= least)
            lulls->of[lulls->count++] = (struct lull){.start_ns = slice->start_ns};

        struct lull *lull = &lulls->of[lulls->count - 1];

        lull->end_ns = slice->end_ns;
        lull->packets += slice->packets;
        lull->idle_ns += slice->interest == INTEREST_IDLE ? slice->end_ns - slice->start_ns : 0;
    }
}

/*
 * Keeps the longest lulls, as many as dwarf all the rest, if that makes the rest `gain` times
 * larger. Lulls of about one length are squeezed all or none.
 */
static bool choose_lulls(struct lulls *lulls, unsigned gain)
{
    uint64_t rest_ns = lulls->end_ns, packets = lulls->packets;
    size_t chosen = 0;

    qsort(lulls->of, lulls->count, sizeof(*lulls->of), longest_first);
    for (size_t count = 1; count <= lulls->count && count <= MAX_SQUEEZES; count++) {
        uint64_t length_ns = length_of(&lulls->of[count - 1]);
        uint64_t next_ns = count < lulls->count ? length_of(&lulls->of[count]) : 0;

        rest_ns -= length_ns;
        packets -= lulls->of[count - 1].packets;
        if (rest_ns && rest_ns <= lulls->end_ns / gain && length_ns >= rest_ns / 4 &&
            length_ns / 2 >= rest_ns / (count + 1) && next_ns <= length_ns / 2 &&
            packets >= LEAST_PACKETS_TO_SHOW * count) {
            chosen = count;
            lulls->kept_ns = rest_ns;
        }
    }
    lulls->count = chosen;
    qsort(lulls->of, lulls->count, sizeof(*lulls->of), earliest_first);
    return chosen > 0;
}

/* Idle time always gives way, but calm traffic only if the congestion would else be a sliver. */
static void find_squeezes(const struct history *history, struct lulls *lulls)
{
    uint64_t congested_ns = history_congested_ns(history);
    struct lulls calm;

    find_lulls(history, INTEREST_CALM, lulls);
    choose_lulls(lulls, IDLE_GAIN);
    if (congested_ns >= lulls->kept_ns / CALM_GAIN)
        return;
    find_lulls(history, INTEREST_CONGESTED, &calm);
    if (choose_lulls(&calm, CALM_GAIN))
        *lulls = calm;
}

/* Leaves a little of each lull beside what it borders, so that a rise is seen from its foot. */
static void leave_margins(struct lulls *lulls)
{
    uint64_t margin_ns = lulls->kept_ns / (16 * (lulls->count + 1));

    for (struct lull *lull = lulls->of; lull < lulls->of + lulls->count; lull++) {
        uint64_t before_ns = length_of(lull);

        lull->start_ns += lull->start_ns ? margin_ns : 0;
        lull->end_ns -= lull->end_ns < lulls->end_ns ? margin_ns : 0;
        lulls->kept_ns += before_ns - length_of(lull);
    }
}

static int width_of(const struct lulls *lulls, const struct lull *lull)
{
    int width = (int)(ALL_SQUEEZES_WIDTH / lulls->count);

    if (width > SQUEEZE_WIDTH)
        width = SQUEEZE_WIDTH;
    if (lull->idle_ns > length_of(lull) / 2 || !lull->packets)
        return width;
    return width + (int)(CALM_TRAFFIC_WIDTH * ((double)lull->packets / (double)lulls->packets));
}

/* One that would get no pixel goes to the next. */
static void add_stretch(struct axis *axis, uint64_t end_ns, int right, bool is_squeezed)
{
    struct stretch last = axis->count ? axis->stretches[axis->count - 1] : (struct stretch){0};

    if (right > last.right && end_ns > last.end_ns)
        axis->stretches[axis->count++] =
            (struct stretch){last.end_ns, end_ns, last.right, right, is_squeezed};
}

void axis_lay_out(struct axis *axis, const struct history *history)
{
    struct lulls lulls;
    int kept_width = PLOT_WIDTH, squeezed_width = 0;
    uint64_t squeezed_ns = 0;

    find_squeezes(history, &lulls);
    leave_margins(&lulls);
    for (size_t index = 0; index < lulls.count; index++)
        kept_width -= width_of(&lulls, &lulls.of[index]);
    axis->history = history;
    axis->count = 0;
    for (const struct lull *lull = lulls.of; lull < lulls.of + lulls.count; lull++) {
        double share = (double)(lull->start_ns - squeezed_ns) / (double)lulls.kept_ns;
        int left = squeezed_width + (int)lround(kept_width * share);

        add_stretch(axis, lull->start_ns, left, false);
        add_stretch(axis, lull->end_ns, left + width_of(&lulls, lull), true);
        squeezed_width += width_of(&lulls, lull);
        squeezed_ns += length_of(lull);
    }
    add_stretch(axis, lulls.end_ns, PLOT_WIDTH, false);
    axis->stretches[axis->count - 1].end_ns = lulls.end_ns;
}

static double ns_per_pixel(const struct stretch *stretch)
{
    return (double)(stretch->end_ns - stretch->start_ns) / (stretch->right - stretch->left);
}

void axis_cut(const struct axis *axis, int width, struct columns *columns)
{
    columns->count = 0;
    for (const struct stretch *stretch = axis->stretches; stretch < axis->stretches + axis->count;
         stretch++) {
        int pixels = stretch->right - stretch->left;
        int count = pixels > width ? pixels / width : 1;

        for (int index = 0; index < count; index++) {
            int left = stretch->left + pixels * index / count;
            int right = stretch->left + pixels * (index + 1) / count;

            columns->of[columns->count++] =
                (struct column){left, right, (right - left) * ns_per_pixel(stretch), 0};
        }
    }
}

/* In whole numbers: a double cannot tell nanoseconds apart a year into a run. */
static uint64_t time_at(const struct stretch *stretch, int x)
{
    return stretch->start_ns + (uint64_t)((unsigned __int128)(stretch->end_ns - stretch->start_ns) *
                                          (x - stretch->left) / (stretch->right - stretch->left));
}

static double gather(const struct history *history, const struct series *series, size_t index,
                     uint64_t start_ns, uint64_t end_ns)
{
    uint64_t folded = fold_nothing(series->fold);
    double sum = 0;

    for (; index < history->count && history->slices[index].start_ns < end_ns; index++) {
        const struct slice *slice = &history->slices[index];
        uint64_t shared_ns = (end_ns < slice->end_ns ? end_ns : slice->end_ns) -
                             (start_ns > slice->start_ns ? start_ns : slice->start_ns);

        folded = fold_values(series->fold, folded, series->values[index]);
        sum += (double)series->values[index] * (double)shared_ns /
               (double)(slice->end_ns - slice->start_ns);
    }
    return series->fold == FOLD_SUM ? sum : folded == NO_VALUE ? NAN : (double)folded;
}

void axis_pour(const struct axis *axis, const struct series *series, struct columns *columns)
{
    const struct stretch *stretch = axis->stretches;
    size_t slice = 0;

    for (struct column *column = columns->of; series && column < columns->of + columns->count;
         column++) {
        stretch += column->left >= stretch->right;

        uint64_t start_ns = time_at(stretch, column->left);
        uint64_t end_ns = time_at(stretch, column->right);

        while (axis->history->slices[slice].end_ns <= start_ns)
            slice++;
        /* A run may have fewer nanoseconds than the axis has pixels. */
        if (end_ns == start_ns)
            end_ns++;
        column->length_ns = (double)(end_ns - start_ns);
        column->value += gather(axis->history, series, slice, start_ns, end_ns);
    }
}
