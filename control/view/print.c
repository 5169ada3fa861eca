#include "control/view/print.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "control/view/format.h"

#define JSON_INDENT_WIDTH 2
#define JSON_LINE_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* Writes members and elements one at a time, so that an array can span pages. */
struct json_writer {
    FILE *out;
    int depth;
    bool is_empty; /* the innermost open object or array */
    bool failed;
    const struct list_filler *filler; /* may be NULL */
};

struct view_printer {
    const struct view *view;
    const struct view_format *format; /* NULL before the first page */
    enum view_style style;
    struct json_writer writer;
    struct table *tables[MAX_VIEW_TABLES];
    json_int_t slowdown; /* 0 unless a page has given it */
    bool is_only_a_note; /* which says why there is nothing to show */
};

static void open_bracket(struct json_writer *writer, char bracket)
{
    fputc(bracket, writer->out);
    writer->depth++;
    writer->is_empty = true;
}

static void close_bracket(struct json_writer *writer, char bracket)
{
    writer->depth--;
    if (!writer->is_empty)
        fprintf(writer->out, "\n%*s", writer->depth * JSON_INDENT_WIDTH, "");
    fputc(bracket, writer->out);
    writer->is_empty = false;
    if (writer->depth == 0)
        fputc('\n', writer->out);
}

static void start_line(struct json_writer *writer)
{
    fprintf(writer->out, "%s\n%*s", writer->is_empty ? "" : ",", writer->depth * JSON_INDENT_WIDTH,
            "");
    writer->is_empty = false;
}

static void write_on_one_line(struct json_writer *writer, const json_t *value)
{
    /* Not json_dumpf, which calls fwrite for every quote and comma. */
    char *line = json_dumps(value, JSON_LINE_FLAGS);

    writer->failed |= !line;
    fputs(line ? line : "", writer->out);
    free(line);
}

static void write_key(struct json_writer *writer, const char *name)
{
    json_t *key = json_string_nocheck(name);

    start_line(writer);
    write_on_one_line(writer, key);
    fputs(": ", writer->out);
    json_decref(key);
}

static void write_elements(struct json_writer *writer, const json_t *array)
{
    for (size_t index = 0; index < json_array_size(array); index++) {
        start_line(writer);
        write_on_one_line(writer, json_array_get(array, index));
    }
}

static void write_filled(struct json_writer *writer, const json_t *array)
{
    const struct list_filler *filler = writer->filler;

    for (size_t cursor = 0; filler && !writer->failed && !ferror(writer->out);) {
        json_t *element = filler->next(filler->context, array, &cursor);

        if (json_is_null(element))
            return;
        start_line(writer);
        write_on_one_line(writer, element);
        json_decref(element);
    }
}

static void write_members(struct json_writer *writer, const json_t *object, const char *but_key)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)object, key, value) {
        if (but_key && strcmp(key, but_key) == 0)
            continue;
        write_key(writer, key);
        if (json_is_object(value)) {
            open_bracket(writer, '{');
            write_members(writer, value, NULL);
            close_bracket(writer, '}');
        } else if (json_is_array(value) && !json_is_number(json_array_get(value, 0))) {
            open_bracket(writer, '[');
            write_elements(writer, value);
            write_filled(writer, value);
            close_bracket(writer, ']');
        } else {
            write_on_one_line(writer, value);
        }
    }
}

static bool check_output(const struct json_writer *writer, struct error *error)
{
    if (fflush(writer->out) != 0 || ferror(writer->out))
        return FAIL(error, STATUS_SYSTEM, "cannot write the output: %s", strerror(errno));
    return !writer->failed || FAIL_NO_MEMORY(error);
}

bool view_print_json(const json_t *object, FILE *out, struct error *error)
{
    return view_print_filled_json(object, NULL, out, error);
}

bool view_print_filled_json(const json_t *object, const struct list_filler *filler, FILE *out,
                            struct error *error)
{
    struct json_writer writer = {.out = out, .filler = filler};

    open_bracket(&writer, '{');
    write_members(&writer, object, NULL);
    close_bracket(&writer, '}');
    return check_output(&writer, error);
}

struct view_printer *view_printer_create(const struct view *view, enum view_style style, FILE *out,
                                         struct error *error)
{
    struct view_printer *printer = malloc(sizeof(*printer));

    if (printer)
        *printer = (struct view_printer){view, .style = style, .writer.out = out};
    else
        FAIL_NO_MEMORY(error);
    return printer;
}

enum mode view_page_mode(const json_t *page)
{
    const char *mode = json_string_value(json_object_get(page, "mode"));

    return mode && strcmp(mode, mode_name(MODE_INFINIBAND)) == 0 ? MODE_INFINIBAND : MODE_ETHERNET;
}

/* The first page gives the mode, and so the tables. Fails only for want of memory. */
static bool start(struct view_printer *printer, const json_t *page)
{
    const struct view_format *format = view_format_in(printer->view, view_page_mode(page));
    const char *note = json_string_value(json_object_get(page, "note"));
    bool all = printer->style == VIEW_TEXT_ALL;

    printer->format = format;
    if (printer->style == VIEW_JSON)
        return true;
    if (format->note || note) {
        fprintf(printer->writer.out, "%s\n", format->note ? format->note : note);
        printer->is_only_a_note = true;
        return true;
    }
    printer->slowdown = json_integer_value(json_object_get(page, "slowdown"));
    for (unsigned index = 0; format->tables[index]; index++) {
        printer->tables[index] = table_create(format->tables[index], all);
        if (!printer->tables[index])
            return false;
    }
    return true;
}

static void add_json_page(struct view_printer *printer, const json_t *page)
{
    struct json_writer *writer = &printer->writer;
    const char *rows_key = printer->format->rows.key;

    if (writer->depth == 0) {
        open_bracket(writer, '{');
        write_members(writer, page, rows_key);
        if (rows_key) {
            write_key(writer, rows_key);
            open_bracket(writer, '[');
        }
    }
    if (rows_key)
        write_elements(writer, json_object_get(page, rows_key));
}

bool view_printer_add(struct view_printer *printer, const json_t *page, struct error *error)
{
    if (!printer->format && !start(printer, page))
        return FAIL_NO_MEMORY(error);
    if (printer->style == VIEW_JSON)
        add_json_page(printer, page);
    else if (printer->format->print && !printer->is_only_a_note)
        printer->format->print(page, printer->style == VIEW_TEXT_ALL, printer->writer.out);
    for (unsigned index = 0; printer->tables[index]; index++)
        if (!table_add_rows(printer->tables[index], page))
            return FAIL_NO_MEMORY(error);
    return check_output(&printer->writer, error);
}

bool view_printer_finish(struct view_printer *printer, struct error *error)
{
    struct json_writer *writer = &printer->writer;
    bool started = false;

    while (writer->depth > 0)
        close_bracket(writer, writer->depth > 1 ? ']' : '}');
    for (unsigned index = 0; printer->tables[index]; index++)
        table_print(printer->tables[index], &started, writer->out);
    if (printer->slowdown > 1 && printer->format->if_slowed)
        fprintf(writer->out, "\nSlowed down %" JSON_INTEGER_FORMAT " times. %s\n",
                printer->slowdown, printer->format->if_slowed);
    return check_output(writer, error);
}

void view_printer_free(struct view_printer *printer)
{
    for (unsigned index = 0; printer && printer->tables[index]; index++)
        table_destroy(printer->tables[index]);
    free(printer);
}

bool view_print(const struct view *view, const json_t *page, enum view_style style, FILE *out,
                struct error *error)
{
    struct view_printer *printer = view_printer_create(view, style, out, error);
    bool printed =
        printer && view_printer_add(printer, page, error) && view_printer_finish(printer, error);

    view_printer_free(printer);
    return printed;
}

bool view_print_design(const json_t *design, FILE *out, struct error *error)
{
    static const struct view view = {.format = &design_format,
                                     .infiniband_format = &infiniband_design_format};

    return view_print(&view, design, VIEW_TEXT, out, error);
}
