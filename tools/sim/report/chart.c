#include "tools/sim/report/chart.h"

#include <math.h>

#define CHART_HEIGHT 132
#define LEVEL_COLUMN_WIDTH 2
#define MOST_GRID_LINES 5
#define ROW_HEIGHT 27
#define BAR_HEIGHT 22
#define LEAST_BAR_HEIGHT 2

#define TICK_SPACING 80
#define TICK_LABEL_WIDTH 56
#define SQUEEZE_LABEL_WIDTH 40
#define MOST_ABSOLUTE_TICKS 200 /* later than so many, a tick's time would need too many digits */

void figure_begin(FILE *out, const char *title, const char *remark, int height)
{
    html(out,
         "<figure><figcaption>%s <span>%s</span></figcaption>\n"
         "<svg role=\"img\" aria-label=\"%s\" viewBox=\"%d %d %d %d\">\n",
         title, remark, title, -LEFT_MARGIN, -TOP_MARGIN, LEFT_MARGIN + PLOT_WIDTH + RIGHT_MARGIN,
         TOP_MARGIN + height + BOTTOM_MARGIN);
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t round_step_ns(double least_ns)
{
    uint64_t power = 1;

    while ((double)power * 5 < least_ns)
        power *= 10;
    return (double)power >= least_ns       ? power
           : (double)power * 2 >= least_ns ? power * 2
                                           : power * 5;
}

/* Exactly, and in the unit that suits `longest_ns`. */
static struct words tick_words(uint64_t time_ns, uint64_t longest_ns)
{
    static const char *const names[] = {"ns", "µs", "ms", "s"};
    double value = (double)time_ns;
    unsigned unit = 0;

    for (; unit < 3 && longest_ns >= 2000; unit++, longest_ns /= 1000)
        value /= 1000;
    return time_ns ? words_of("%.10g %s", value, names[unit]) : words_of("0");
}

/* `free_x` is where the next label may be. */
static void draw_ticks(FILE *out, const struct stretch *stretch, int height, double *free_x)
{
    uint64_t length_ns = stretch->end_ns - stretch->start_ns;
    double ns_per_pixel = (double)length_ns / (stretch->right - stretch->left);
    uint64_t step_ns = round_step_ns(ns_per_pixel * TICK_SPACING);
    uint64_t first_ns = (step_ns - stretch->start_ns % step_ns) % step_ns;
    bool is_relative = stretch->start_ns / step_ns > MOST_ABSOLUTE_TICKS || first_ns > length_ns;

    for (uint64_t at_ns = is_relative ? 0 : first_ns; at_ns <= length_ns; at_ns += step_ns) {
        double x = stretch->left + (double)at_ns / ns_per_pixel;
        struct words words = !is_relative ? tick_words(stretch->start_ns + at_ns, stretch->end_ns)
                             : at_ns      ? words_of("+%s", tick_words(at_ns, length_ns).text)
                                          : words_of_time((double)stretch->start_ns);

        if (x < *free_x && is_relative && !at_ns)
            return; /* the rest would count from nothing */
        if (x < *free_x || (is_relative && at_ns && x > stretch->right - TICK_LABEL_WIDTH / 4.0))
            continue;
        html(out,
             "<path class=\"grid\" d=\"M%.1f %dv5\"/>"
             "<text class=\"middle\" x=\"%.1f\" y=\"%d\">%s</text>\n",
             x, height, x, height + BOTTOM_MARGIN - 6, words.text);
        *free_x = x + TICK_LABEL_WIDTH;
    }
}

static void draw_squeeze(FILE *out, const struct stretch *stretch, int height)
{
    int width = stretch->right - stretch->left;
    struct words length = words_of_time((double)(stretch->end_ns - stretch->start_ns));

    html(out,
         "<rect class=\"squeeze\" x=\"%d\" width=\"%d\" height=\"%d\">"
         "<title>%s, squeezed</title></rect>",
         stretch->left, width, height, length.text);
    if (width >= SQUEEZE_LABEL_WIDTH)
        html(out, "<text class=\"middle small\" x=\"%d\" y=\"-4\">%s</text>",
             stretch->left + width / 2, length.text);
}

static void end_figure(FILE *out, const struct axis *axis, int height)
{
    double free_x = 0;

    for (const struct stretch *stretch = axis->stretches; stretch < axis->stretches + axis->count;
         stretch++)
        if (stretch->is_squeezed)
            draw_squeeze(out, stretch, height);
        else
            draw_ticks(out, stretch, height, &free_x);
    html(out, "</svg></figure>\n");
}

static double y_of(const struct chart *chart, double value)
{
    return CHART_HEIGHT * (1 - value / chart->top);
}

static struct words grid_words(uint64_t bytes, uint64_t top)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB"};
    unsigned unit = 0;

    while (unit < 3 && top >> 10 * (unit + 1) != 0)
        unit++;
    return bytes ? words_of("%.10g %s", (double)bytes / (1 << 10 * unit), names[unit])
                 : words_of("0");
}

void chart_begin(struct chart *chart, FILE *out, const struct axis *axis, const char *title,
                 const char *remark, uint64_t most)
{
    uint64_t step = 1;

    while (most / step >= MOST_GRID_LINES)
        step *= 2;
    *chart = (struct chart){.out = out, .axis = axis, .top = fmax(1, (double)most * 1.05)};
    figure_begin(out, title, remark, CHART_HEIGHT);
    for (uint64_t bytes = 0; (double)bytes <= chart->top; bytes += step) {
        double y = y_of(chart, (double)bytes);

        html(out,
             "<path class=\"grid\" d=\"M0 %.1fh%d\"/>"
             "<text class=\"end\" x=\"%d\" y=\"%.1f\">%s</text>\n",
             y, PLOT_WIDTH, -LABEL_GAP, y + 4, grid_words(bytes, most).text);
    }
}

/* Keeps the labels in order from the top. */
static void add_label(struct chart *chart, uint64_t bytes, const char *style, const char *label)
{
    double y = y_of(chart, (double)bytes);
    size_t at = chart->label_count;

    if (at == MAX_CHART_LABELS)
        return;
    for (chart->label_count++; at && chart->labels[at - 1].y > y; at--)
        chart->labels[at] = chart->labels[at - 1];
    chart->labels[at] =
        (struct chart_label){y, style, words_of("%s %s%s", label, SIZE(bytes), y < 0 ? " ↑" : "")};
}

/* Steps from column to column. The pen is lifted where `y` is NAN. */
static void trace(FILE *out, const struct columns *columns, bool is_closed, double floor_y)
{
    double last_y = NAN;

    for (size_t index = 0; index <= columns->count; index++) {
        int x = index < columns->count ? columns->of[index].left : PLOT_WIDTH;
        double y = index < columns->count ? round(columns->of[index].value * 10) / 10 : NAN;

        if (y == last_y || (isnan(y) && isnan(last_y)))
            continue;
        if (isnan(last_y))
            html(out, "M%d %.1f", x, is_closed ? floor_y : y);
        else
            html(out, "H%d", x);
        if (is_closed || (!isnan(y) && !isnan(last_y)))
            html(out, "V%.1f", isnan(y) ? floor_y : y);
        last_y = y;
    }
}

static bool is_steady(const struct history *history, const struct series *series)
{
    for (size_t index = 0; index < history->count; index++)
        if (series->values[index] != series->whole && series->values[index] != NO_VALUE)
            return false;
    return true;
}

static void draw_series(struct chart *chart, const struct series *series, const char *style,
                        const char *label, bool is_area)
{
    struct columns columns;

    if (!series)
        return;
    axis_cut(chart->axis, LEVEL_COLUMN_WIDTH, &columns);
    axis_pour(chart->axis, series, &columns);
    for (struct column *column = columns.of; column < columns.of + columns.count; column++)
        column->value = column->value > chart->top || (is_area && column->value == 0)
                            ? NAN
                            : y_of(chart, column->value);
    html(chart->out, "<path class=\"%s %s\" d=\"", is_area ? "area" : "line", style);
    trace(chart->out, &columns, is_area, CHART_HEIGHT);
    html(chart->out, "\"/>\n");
    add_label(chart, series->whole, style,
              is_area || is_steady(chart->axis->history, series) ? label
                                                                 : WORDS("lowest %s", label));
}

void chart_area(struct chart *chart, const struct series *series, const char *style,
                const char *label)
{
    draw_series(chart, series, style, label, true);
}

void chart_line(struct chart *chart, const struct series *series, const char *style,
                const char *label)
{
    draw_series(chart, series, style, label, false);
}

void chart_level(struct chart *chart, uint64_t bytes, const char *style, const char *label)
{
    if ((double)bytes <= chart->top)
        html(chart->out, "<path class=\"level %s\" d=\"M0 %.1fh%d\"/>\n", style,
             y_of(chart, (double)bytes), PLOT_WIDTH);
    add_label(chart, bytes, style, label);
}

void chart_band(struct chart *chart, uint64_t from_bytes, uint64_t to_bytes, const char *style)
{
    double top_y = fmax(0, y_of(chart, (double)to_bytes));
    double bottom_y = y_of(chart, (double)from_bytes);

    if (bottom_y > top_y)
        html(chart->out, "<rect class=\"band %s\" y=\"%.1f\" width=\"%d\" height=\"%.1f\"/>\n",
             style, top_y, PLOT_WIDTH, bottom_y - top_y);
}

void chart_end(struct chart *chart)
{
    double free_y = -4;

    for (size_t index = 0; index < chart->label_count; index++) {
        const struct chart_label *label = &chart->labels[index];
        double lowest_y = CHART_HEIGHT - LABEL_HEIGHT * (double)(chart->label_count - 1 - index);
        double y = fmin(fmax(label->y, free_y), lowest_y);

        html(chart->out, "<text class=\"%s\" x=\"%d\" y=\"%.1f\">%s</text>\n", label->style,
             PLOT_WIDTH + LABEL_GAP, y + 4, label->words.text);
        free_y = y + LABEL_HEIGHT;
    }
    end_figure(chart->out, chart->axis, CHART_HEIGHT);
}

static int strips_height(size_t row_count)
{
    return (int)row_count * ROW_HEIGHT - (ROW_HEIGHT - BAR_HEIGHT);
}

void strips_begin(struct strips *strips, FILE *out, const struct axis *axis, const char *title,
                  const char *remark, size_t row_count)
{
    *strips = (struct strips){.out = out, .axis = axis};
    figure_begin(out, title, remark, strips_height(row_count));
}

void strips_add(struct strips *strips, const struct columns *columns, double full,
                const char *style, const char *name, const char *total)
{
    struct columns heights = *columns;
    int text_y = BAR_HEIGHT / 2 + 4;

    for (struct column *bar = heights.of; bar < heights.of + heights.count; bar++)
        bar->value = bar->value > 0
                         ? BAR_HEIGHT - fmax(LEAST_BAR_HEIGHT,
                                             round(BAR_HEIGHT * fmin(1, bar->value / full)))
                         : NAN;
    html(strips->out,
         "<g transform=\"translate(0 %d)\"><title>%s: %s</title>"
         "<rect class=\"track\" width=\"%d\" height=\"%d\"/>"
         "<text class=\"end name\" x=\"%d\" y=\"%d\">%s</text><text x=\"%d\" y=\"%d\">%s</text>\n"
         "<path class=\"bars %s\" d=\"",
         (int)strips->count++ * ROW_HEIGHT, name, total, PLOT_WIDTH, BAR_HEIGHT, -LABEL_GAP, text_y,
         words_shortened(name, NAME_CHARACTERS).text, PLOT_WIDTH + LABEL_GAP, text_y, total, style);
    trace(strips->out, &heights, true, BAR_HEIGHT);
    html(strips->out, "\"/></g>\n");
}

void strips_end(struct strips *strips)
{
    end_figure(strips->out, strips->axis, strips_height(strips->count));
}

double columns_to_rates(struct columns *columns)
{
    double highest = 0;

    for (struct column *column = columns->of; column < columns->of + columns->count; column++) {
        column->value /= column->length_ns;
        highest = fmax(highest, column->value);
    }
    return highest;
}
