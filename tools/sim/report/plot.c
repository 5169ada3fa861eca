#include "tools/sim/report/plot.h"

#include <math.h>
#include <stdlib.h>

#define CURVES_HEIGHT 170
#define ROW_HEIGHT 22
#define LONG_NAME_CHARACTERS 96
#define MOMENT_CHARACTERS 14
#define MOMENT_WIDTH 100
#define MOST_X_TICKS 8
#define MOST_Y_TICKS 6
#define LOGARITHMIC_RATIO 50
#define ROUNDING 1e-9

struct scale scale_for(enum quantity quantity, double least, double most)
{
    if (least > 0 && most > least * LOGARITHMIC_RATIO)
        return (struct scale){quantity, pow(10, floor(log10(least))), most * 1.2};
    return (struct scale){quantity, 0, most > 0 ? most * 1.04 : 1};
}

void curve_of_rates(struct curve *curve, size_t count, double interval_ns,
                    double (*rate_bps)(const void *context, size_t index), const void *context)
{
    size_t joined = (count + MAX_CURVE_STEPS - 1) / MAX_CURVE_STEPS;

    curve->count = 0;
    for (size_t first = 0; first < count; first += joined) {
        size_t end = first + joined < count ? first + joined : count;
        double sum = 0;

        for (size_t index = first; index < end; index++)
            sum += rate_bps(context, index);
        curve->of[curve->count++] =
            (struct point){(double)first * interval_ns, sum / (double)(end - first)};
    }
    curve->of[curve->count++] = (struct point){(double)count * interval_ns, 0};
}

int lowest_first(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;

    return (a > b) - (a < b);
}

void curve_of_shares(struct curve *curve, double *values, size_t count)
{
    size_t steps = count < MAX_CURVE_STEPS ? count : MAX_CURVE_STEPS;

    qsort(values, count, sizeof(*values), lowest_first);
    curve->of[0] = (struct point){values[0], 0};
    for (curve->count = 1; curve->count <= steps; curve->count++) {
        size_t rank = count * curve->count / steps;

        curve->of[curve->count] =
            (struct point){values[rank - 1], 100.0 * (double)rank / (double)count};
    }
}

struct point curve_corner(const struct curve *curve, struct point corner)
{
    for (const struct point *point = curve->of; point < curve->of + curve->count; point++)
        corner = (struct point){fmax(corner.x, point->x), fmax(corner.y, point->y)};
    return corner;
}

static double share_of(const struct scale *scale, double value)
{
    if (scale->low > 0)
        return log(fmax(value, scale->low) / scale->low) / log(scale->high / scale->low);
    return value / scale->high;
}

static double x_of(const struct plot *plot, double value)
{
    return PLOT_WIDTH * share_of(&plot->x, value);
}

static double y_of(const struct plot *plot, double value)
{
    return plot->height * (1 - share_of(&plot->y, value));
}

/* The lowest is tick 0. Even ones are 1, 2 or 5 times a power of ten apart. */
static double tick_of(const struct scale *scale, unsigned tick, unsigned most)
{
    if (scale->low > 0)
        return scale->low * pow(10, tick * ceil(log10(scale->high / scale->low) / most));

    double least = scale->high / most, power = pow(10, floor(log10(least)));

    return tick * power *
           (power >= least       ? 1
            : 2 * power >= least ? 2
            : 5 * power >= least ? 5
                                 : 10);
}

static struct words tick_words(const struct scale *scale, double value)
{
    static const char *const units[][5] = {
        [QUANTITY_NS] = {" ns", " µs", " ms", " s"},
        [QUANTITY_BPS] = {" b/s", " kb/s", " Mb/s", " Gb/s", " Tb/s"},
        [QUANTITY_PERCENT] = {"%"},
    };
    const char *const *names = units[scale->quantity];
    unsigned unit = 0;

    for (; unit < 4 && names[unit + 1] && value >= 1000 * (1 - ROUNDING); unit++)
        value /= 1000;
    return value > 0 ? words_of("%.6g%s", value, names[unit]) : words_of("0");
}

static void draw_x_ticks(const struct plot *plot, bool has_lines)
{
    for (unsigned tick = 0;; tick++) {
        double value = tick_of(&plot->x, tick, MOST_X_TICKS), x = x_of(plot, value);

        if (value > plot->x.high)
            return;
        html(plot->out,
             "<path class=\"grid\" d=\"M%.1f %dV%d\"/>"
             "<text class=\"middle\" x=\"%.1f\" y=\"%d\">%s</text>\n",
             x, has_lines ? 0 : plot->height, plot->height + 5, x, plot->height + BOTTOM_MARGIN - 6,
             tick_words(&plot->x, value).text);
    }
}

void plot_begin_curves(struct plot *plot, FILE *out, const char *title, const char *remark,
                       struct scale x, struct scale y)
{
    *plot = (struct plot){.out = out, .x = x, .y = y, .height = CURVES_HEIGHT};
    figure_begin(out, title, remark, plot->height);
    draw_x_ticks(plot, false);
    for (unsigned tick = 0; tick_of(&y, tick, MOST_Y_TICKS) <= y.high; tick++) {
        double value = tick_of(&y, tick, MOST_Y_TICKS);

        html(out,
             "<path class=\"grid\" d=\"M0 %.1fh%d\"/>"
             "<text class=\"end\" x=\"%d\" y=\"%.1f\">%s</text>\n",
             y_of(plot, value), PLOT_WIDTH, -LABEL_GAP, y_of(plot, value) + 4,
             tick_words(&y, value).text);
    }
}

void plot_curve(struct plot *plot, const struct curve *curve, unsigned hue, const char *name)
{
    html(plot->out, "<g class=\"hue%u\"><title>%s</title><path class=\"line\" d=\"",
         hue % HUE_COUNT, name);
    for (size_t index = 0; index < curve->count; index++)
        html(plot->out, index ? "H%.1fV%.1f" : "M%.1f %.1f", x_of(plot, curve->of[index].x),
             y_of(plot, curve->of[index].y));
    html(plot->out, "\"/><text x=\"%d\" y=\"%d\">%s</text></g>\n", PLOT_WIDTH + LABEL_GAP,
         (int)++plot->count * (LABEL_HEIGHT + 2), words_shortened(name, NAME_CHARACTERS).text);
}

void plot_moment(struct plot *plot, double x, const char *name)
{
    double at = x_of(plot, x);

    html(plot->out, "<path class=\"level\" d=\"M%.1f 0V%d\"><title>%s</title></path>\n", at,
         plot->height, name);
    if (at < plot->free_x)
        return;
    html(plot->out, "<text class=\"small\" x=\"%.1f\" y=\"-3\">%s</text>\n", at,
         words_shortened(name, MOMENT_CHARACTERS).text);
    plot->free_x = at + MOMENT_WIDTH;
}

static int row_height(const struct plot *plot)
{
    return ROW_HEIGHT + (plot->has_long_names ? LABEL_HEIGHT : 0);
}

/* Of the row that was started last. */
static int middle_y(const struct plot *plot)
{
    return (int)plot->count * row_height(plot) - ROW_HEIGHT / 2;
}

void plot_begin_rows(struct plot *plot, FILE *out, const struct rows_params *params)
{
    *plot = (struct plot){.out = out, .x = params->x, .has_long_names = params->has_long_names};
    plot->height = (int)params->count * row_height(plot);
    figure_begin(out, params->title, params->remark, plot->height);
    draw_x_ticks(plot, true);
}

void plot_row(struct plot *plot, const char *name, const char *value)
{
    plot->count++;
    if (plot->has_long_names)
        html(plot->out, "<text class=\"name\" x=\"3\" y=\"%d\">%s</text>",
             middle_y(plot) - ROW_HEIGHT / 2, words_shortened(name, LONG_NAME_CHARACTERS).text);
    else
        html(plot->out, "<text class=\"end name\" x=\"%d\" y=\"%d\">%s</text>", -LABEL_GAP,
             middle_y(plot) + 4, words_shortened(name, NAME_CHARACTERS).text);
    html(plot->out, "<text x=\"%d\" y=\"%d\">%s</text>\n", PLOT_WIDTH + LABEL_GAP,
         middle_y(plot) + 4, value);
}

void plot_range(struct plot *plot, unsigned hue, const struct range *range)
{
    double least = x_of(plot, range->least), median = x_of(plot, range->median);
    int y = middle_y(plot);

    html(plot->out,
         "<g class=\"hue%u\"><path class=\"whisker\" d=\"M%.1f %dv8m0-4H%.1fm0-4v8\"/>"
         "<rect class=\"span\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"14\"/>"
         "<rect class=\"bars\" x=\"%.1f\" y=\"%d\" width=\"3\" height=\"14\"/></g>\n",
         hue % HUE_COUNT, least, y - 4, x_of(plot, range->most), median, y - 7,
         fmax(0, x_of(plot, range->p99) - median), median - 1.5, y - 7);
}

void plot_bar(struct plot *plot, unsigned hue, double value, const double *dots, size_t dot_count)
{
    html(plot->out,
         "<g class=\"hue%u\"><rect class=\"span\" y=\"%d\" width=\"%.1f\" height=\"14\"/>",
         hue % HUE_COUNT, middle_y(plot) - 7, x_of(plot, value));
    for (size_t index = 0; index < dot_count; index++)
        html(plot->out, "<circle class=\"bars\" cx=\"%.1f\" cy=\"%d\" r=\"3\"/>",
             x_of(plot, dots[index]), middle_y(plot));
    html(plot->out, "</g>\n");
}

void plot_end(struct plot *plot)
{
    html(plot->out, "</svg></figure>\n");
}
