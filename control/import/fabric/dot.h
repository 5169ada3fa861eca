/* A DOT file as libcgraph reads it, with the lines that the library does not keep. */
#pragma once

#include <cgraph.h>

#include "control/config/text.h"
#include "control/import/importer.h"

#define DOT_MAX_TEXT_BYTES 4096
#define DOT_MAX_ATTRIBUTES 64 /* names of them, for each of graphs, nodes and edges */

struct dot_lines {
    uint32_t *items; /* by AGSEQ */
    uint32_t room;
};

struct dot_file {
    const char *name;
    Agraph_t *graph;
    struct dot_lines lines[AGOUTEDGE + 1]; /* by AGTYPE */
};

/*
 * Refuses text that the library would misread, or take more than linear time over. It blanks out
 * comments and `strict`, and reports them.
 */
bool dot_screen(struct import *import, char *text, const char *name);

/* The library has global state, so one thread at a time. dot_close follows in any case. */
bool dot_open(struct dot_file *file, struct import *import, const struct import_input *input);
void dot_close(struct dot_file *file);

/* Where a graph, a node or an edge is first mentioned. */
struct import_place dot_place(const struct dot_file *file, void *object);
