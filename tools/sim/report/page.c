#include "tools/sim/report/page.h"

#include <stdlib.h>

#include "tools/sim/report/style.h"

/* The findings of each gravity come first. */
enum part {
    PART_FIGURES = GRAVITY_COUNT,
    PART_LINKS,
    PART_SECTIONS,
    PART_COUNT,
};

struct page {
    struct draft {
        FILE *stream;
        char *text;
        size_t bytes;
    } parts[PART_COUNT];
    unsigned finding_counts[GRAVITY_COUNT];
    FILE *finding; /* that is being written */
};

struct page *page_create(struct error *error)
{
    struct page *page = calloc(1, sizeof(*page));
    bool is_made = page != NULL;

    for (unsigned index = 0; is_made && index < PART_COUNT; index++) {
        struct draft *part = &page->parts[index];

        part->stream = open_memstream(&part->text, &part->bytes);
        is_made = part->stream != NULL;
    }
    if (is_made)
        return page;
    page_free(page);
    FAIL_NO_MEMORY(error);
    return NULL;
}

void page_free(struct page *page)
{
    for (unsigned index = 0; page && index < PART_COUNT; index++) {
        if (page->parts[index].stream)
            (void)fclose(page->parts[index].stream);
        free(page->parts[index].text);
    }
    free(page);
}

void page_add_figure(struct page *page, const char *label, const char *value, const char *remark)
{
    html(page->parts[PART_FIGURES].stream,
         "<div><dt>%s</dt><dd><b>%s</b><small>%s</small></dd></div>\n", label, value, remark);
}

FILE *page_begin_finding(struct page *page, enum gravity gravity, const char *headline)
{
    static const char *const styles[] = {"error", "warning", "note"};
    static const char *const labels[] = {"Error", "Warning", "Note"};

    page->finding = page->parts[gravity].stream;
    page->finding_counts[gravity]++;
    html(page->finding, "<article class=\"finding %s\"><span class=\"tag\">%s</span><h3>%s</h3>\n",
         styles[gravity], labels[gravity], headline);
    return page->finding;
}

void page_end_finding(struct page *page, const char *advice, const char *section)
{
    if (advice)
        html(page->finding, "<p><b>What to do:</b> %s.</p>", advice);
    if (section)
        html(page->finding, "<a href=\"#%s\">Show</a>", section);
    html(page->finding, "</article>\n");
}

FILE *page_begin_section(struct page *page, const char *id, const char *title)
{
    FILE *out = page->parts[PART_SECTIONS].stream;

    html(page->parts[PART_LINKS].stream, "<a href=\"#%s\">%s</a>\n", id, title);
    html(out, "<section id=\"%s\"><h2>%s</h2>\n", id, title);
    return out;
}

void page_end_section(struct page *page)
{
    html(page->parts[PART_SECTIONS].stream, "</section>\n");
}

static void write_part(const struct page *page, unsigned part, FILE *out)
{
    fputs(page->parts[part].text, out);
}

static void write_findings(const struct page *page, const char *all_well, FILE *out)
{
    html(out, "<section id=\"findings\">\n");
    if (page->finding_counts[GRAVITY_ERROR] || page->finding_counts[GRAVITY_WARNING])
        html(out, "<h2>What went wrong</h2>\n");
    else
        html(out, "<div class=\"well\"><h2>Nothing went wrong</h2><p>%s</p></div>\n", all_well);
    for (unsigned gravity = 0; gravity < GRAVITY_COUNT; gravity++)
        write_part(page, gravity, out);
    html(out, "</section>\n");
}

bool page_write(struct page *page, const struct page_heading *heading, FILE *out,
                struct error *error)
{
    for (const struct draft *part = page->parts; part < page->parts + PART_COUNT; part++)
        if (fflush(part->stream) != 0 || ferror(part->stream))
            return FAIL_NO_MEMORY(error);
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n"
         "<meta http-equiv=\"Content-Security-Policy\" "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n"
         "<title>%s</title>\n<style>\n",
         heading->title);
    fputs(page_style, out);
    html(out, "</style></head>\n<body><header><h1>%s</h1><p>%s</p></header>\n<main>\n",
         heading->title, heading->subtitle);
    write_findings(page, heading->all_well, out);
    html(out, "<dl class=\"figures\">\n");
    write_part(page, PART_FIGURES, out);
    html(out, "</dl>\n<nav>\n");
    write_part(page, PART_LINKS, out);
    html(out, "</nav>\n");
    write_part(page, PART_SECTIONS, out);
    html(out, "</main>\n<footer>Made by Sluice %s</footer></body></html>\n", SLUICE_VERSION);
    return true;
}
