/* The table of `swctl fabric published`, as text or as Markdown. */
#include "control/view/build.h"
#include "tools/sim/fabric/sweep/cells.h"
#include "tools/sim/fabric/sweep/sweep.h"
#include "tools/sim/fabric/sweep/tables.h"
#include "tools/sim/report/html.h"

#define FIGURES 3

enum {
    COLUMN_TITLE,
    COLUMN_PUBLISHED,
    COLUMN_OURS,
    COLUMN_NOTES,
    COLUMN_COUNT,
};

struct sheet {
    json_t *grid;
    size_t line_count;
    json_t *notes;
    bool is_markdown;
    bool has_failed; /* for want of memory */
};

static void add_line(struct sheet *sheet, json_t *const cells[COLUMN_COUNT])
{
    for (size_t index = 0; index < COLUMN_COUNT; index++)
        sheet->has_failed |=
            json_array_append_new(json_array_get(sheet->grid, index), cells[index]) != 0;
    sheet->line_count++;
}

static void add_note(struct sheet *sheet, json_t *note)
{
    sheet->has_failed |= json_array_append_new(sheet->notes, note) != 0;
}

/* The numbers of the notes that were added since there were `earlier`. */
static json_t *note_numbers(const struct sheet *sheet, size_t earlier)
{
    size_t count = json_array_size(sheet->notes);

    if (count == earlier)
        return json_string("");
    return count == earlier + 1 ? json_sprintf("%zu", count)
                                : json_sprintf("%zu-%zu", earlier + 1, count);
}

static void add_experiment(struct sheet *sheet, const json_t *summary, const json_t *usual_seeds)
{
    const json_t *seeds = json_object_get(summary, "seeds");
    size_t earlier = json_array_size(sheet->notes), index;
    json_t *unfinished = lines_of_unfinished(summary);
    json_t *seeds_text = cell_of_seeds(seeds);
    const json_t *result;

    if (text_at(summary, "source"))
        add_note(sheet, json_sprintf("Source: %s", text_at(summary, "source")));
    if (!json_equal(seeds, usual_seeds))
        add_note(sheet,
                 seeds_text ? json_sprintf("With %s.", json_string_value(seeds_text)) : NULL);
    sheet->has_failed |= json_array_extend(sheet->notes, unfinished) != 0;
    json_decref(unfinished);
    json_decref(seeds_text);
    add_line(sheet, (json_t *[]){build_text(text_at(summary, "title")), json_string(""),
                                 json_string(""), note_numbers(sheet, earlier)});
    json_array_foreach (json_object_get(summary, "results"), index, result) {
        earlier = json_array_size(sheet->notes);
        if (text_at(result, "note"))
            add_note(sheet, build_text(text_at(result, "note")));
        add_line(sheet, (json_t *[]){json_sprintf("%s%s", sheet->is_markdown ? "" : "  ",
                                                  text_at(result, "title")),
                                     build_text(text_at(result, "published") ?: "-"),
                                     cell_of_numbers(result, text_at(result, "unit"), FIGURES),
                                     note_numbers(sheet, earlier)});
    }
}

static void print_markdown_text(const char *text, FILE *out)
{
    for (size_t length; *text; text += length ?: 1) {
        length = printable_bytes(text);
        fprintf(out, "%s%.*s", strchr("\\`*_[]<>|&~#$", *text) ? "\\" : "", (int)(length ?: 1),
                length ? text : " ");
    }
}

static const char *cell_at(const struct sheet *sheet, size_t column, size_t line)
{
    return json_string_value(json_array_get(json_array_get(sheet->grid, column), line));
}

static void print_markdown_grid(const struct sheet *sheet, FILE *out)
{
    size_t column_count = json_array_size(sheet->grid);

    for (size_t line = 0; line < sheet->line_count; line++) {
        bool is_experiment = !cell_at(sheet, COLUMN_OURS, line)[0];

        for (size_t column = 0; column < column_count; column++) {
            const char *stress = is_experiment && column == COLUMN_TITLE ? "**" : "";

            fprintf(out, "| %s", stress);
            print_markdown_text(cell_at(sheet, column, line), out);
            fprintf(out, "%s%s", stress, cell_at(sheet, column, line)[0] ? " " : "");
        }
        fputs("|\n", out);
        if (!line)
            fprintf(out, "|---|---|---|%s\n", column_count > COLUMN_NOTES ? "---|" : "");
    }
}

static void print_paragraph(const struct sheet *sheet, const char *start, const char *text,
                            FILE *out)
{
    if (!sheet->is_markdown) {
        print_wrapped(start, text, out);
        return;
    }
    fputs(start, out);
    print_markdown_text(text, out);
    fputc('\n', out);
}

static void print_sheet(const struct sheet *sheet, const json_t *first, const char *seeds,
                        FILE *out)
{
    const json_t *item;
    size_t index;

    if (sheet->is_markdown)
        print_markdown_grid(sheet, out);
    else
        grid_print(sheet->grid, 1, out);
    fprintf(out,
            json_array_size(json_object_get(first, "seeds")) > 1
                ? "\nOurs is the mean over %s, with the range where they differ.\n"
                : "\nOurs is with %s alone.\n",
            seeds);
    json_array_foreach (json_object_get(first, "set"), index, item)
        print_paragraph(sheet, "Changed: ", json_string_value(item), out);
    if (json_array_size(sheet->notes))
        fputc('\n', out);
    json_array_foreach (sheet->notes, index, item)
        print_paragraph(sheet, WORDS("%zu. ", index + 1), json_string_value(item), out);
}

bool published_table_print(const json_t *summaries, bool as_markdown, FILE *out,
                           struct error *error)
{
    const json_t *first = json_array_get(summaries, 0), *summary;
    const json_t *seeds = json_object_get(first, "seeds");
    json_t *seeds_text = cell_of_seeds(seeds);
    struct sheet sheet = {json_pack("[[][][][]]"), .notes = json_array(),
                          .is_markdown = as_markdown, .has_failed = !seeds_text};
    size_t index;

    add_line(&sheet, (json_t *[]){json_string("Experiment"), json_string("Published"),
                                  json_string("Ours"), json_string("Note")});
    json_array_foreach (summaries, index, summary)
        add_experiment(&sheet, summary, seeds);
    if (!json_array_size(sheet.notes))
        json_array_remove(sheet.grid, COLUMN_NOTES);
    if (!sheet.has_failed)
        print_sheet(&sheet, first, json_string_value(seeds_text), out);
    json_decref(seeds_text);
    json_decref(sheet.grid);
    json_decref(sheet.notes);
    return !sheet.has_failed || FAIL_NO_MEMORY(error);
}
