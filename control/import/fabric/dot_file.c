/* Hands libcgraph a line at a time, so that it is known where each thing that it makes came from.
 */
#include <stdlib.h>
#include <string.h>

#include "control/config/labels.h"
#include "control/fabric/spec.h"
#include "control/import/fabric/dot.h"

#define MAX_PIECE_BYTES 512
#define COMPLAINT_BYTES 200

/* The library's callbacks have no room for a context. */
static struct reading {
    struct import *import;
    struct dot_file *file;
    Agraph_t *graph; /* as soon as it exists */
    size_t text_bytes;
    const char *piece;
    const char *rest;
    uint32_t line;          /* of the piece */
    uint32_t earlier_line;  /* of the last piece before it that was not blank */
    uint32_t node_lines[2]; /* of the last mention of a node, and of the one before */
    bool has_failed;
    char complaint[COMPLAINT_BYTES];
} reading;

static struct import_place here(void)
{
    return (struct import_place){reading.file->name, reading.line};
}

static bool check_attributes(Agraph_t *graph)
{
    for (int kind = AGRAPH; kind <= AGOUTEDGE; kind++) {
        unsigned count = 0;

        for (Agsym_t *symbol = NULL; (symbol = agnxtattr(graph, kind, symbol));)
            if (++count > DOT_MAX_ATTRIBUTES)
                return import_refuse(reading.import, here(),
                                     "there may be at most %d names of attributes",
                                     DOT_MAX_ATTRIBUTES);
    }
    return true;
}

/* An early end of the text makes the library give up, and free what it has. */
static int give_piece(void *channel, char *buffer, int room)
{
    size_t length = strnlen(reading.rest, (size_t)RTE_MIN(room, MAX_PIECE_BYTES));
    const char *line_end = memchr(reading.rest, '\n', length);

    (void)channel;
    if (reading.has_failed || reading.complaint[0] ||
        (reading.has_failed = reading.graph && !check_attributes(reading.graph)))
        return 0;
    if (line_end)
        length = (size_t)(line_end - reading.rest) + 1;
    for (; reading.piece < reading.rest; reading.piece++)
        if (!is_blank(*reading.piece) && *reading.piece != '\n')
            reading.earlier_line = reading.line;
    reading.line += length && (!reading.line || reading.rest[-1] == '\n');
    memcpy(buffer, reading.rest, length);
    reading.rest += length;
    return (int)length;
}

/* The parser has looked one token ahead, perhaps into a later line. */
static long map_name(void *state, int kind, char *name, IDTYPE *id, int creates)
{
    if (kind == AGNODE && name && !creates) {
        bool is_here =
            memmem(reading.piece, (size_t)(reading.rest - reading.piece), name, strlen(name));

        reading.node_lines[1] = reading.node_lines[0];
        reading.node_lines[0] = is_here ? reading.line : reading.earlier_line;
    }
    return AgIdDisc.map(state, kind, name, id, creates);
}

static void note_object(void *state, int kind, void *object)
{
    struct dot_lines *lines = &reading.file->lines[kind];
    uint32_t index = AGSEQ(object);

    (void)state;
    if (!reading.graph)
        reading.graph = agroot(object);
    if (reading.has_failed || (reading.file->graph && reading.file->graph != agroot(object)))
        return;
    if (index > (kind == AGOUTEDGE ? MAX_LINKS : MAX_HOSTS + MAX_SWITCHES))
        reading.has_failed = !import_refuse(
            reading.import, here(), "a fabric has at most %d hosts, %d switches and %d links",
            MAX_HOSTS, MAX_SWITCHES, MAX_LINKS);
    else if (index > reading.text_bytes)
        reading.has_failed = !import_refuse(
            reading.import, here(), "edges to subgraphs make more links than the file has bytes");
    else if (!GROW(lines->items, index, lines->room, reading.import->error))
        reading.has_failed = true;
    else
        lines->items[index] = kind == AGRAPH ? reading.line : reading.node_lines[kind != AGNODE];
}

/* A message comes in parts, and ends with its line. */
static int take_complaint(char *text) // NOLINT(readability-non-const-parameter): the library's type
{
    size_t length = strlen(reading.complaint);

    if (!strchr(reading.complaint, '\n'))
        (void)snprintf(reading.complaint + length, COMPLAINT_BYTES - length, "%s", text);
    return 0;
}

/* NULL at the end of the text too. */
static Agraph_t *read_graph(void)
{
    static Agiddisc_t names;
    static Agiodisc_t input;
    static Agdisc_t discipline;

    names = AgIdDisc;
    names.map = map_name;
    names.idregister = note_object;
    input = AgIoDisc;
    input.afread = give_piece;
    discipline = AgDefaultDisc;
    discipline.id = &names;
    discipline.io = &input;
    reading.graph = NULL;
    return agread(&reading, &discipline);
}

static bool read_graphs(struct dot_file *file)
{
    agusererrf former = agseterrf(take_complaint);

    agreadline(1);
    file->graph = read_graph();

    /* Only a read that finds no graph leaves nothing in the library's buffer. */
    for (Agraph_t *other; file->graph && (other = read_graph()); (void)agclose(other))
        reading.has_failed = reading.has_failed ||
                             !import_refuse(reading.import, here(),
                                            "a second graph ends here, and a file may have one");
    (void)agseterrf(former);
    (void)agreseterrors();
    if (reading.has_failed)
        return false;
    if (!reading.complaint[0])
        return file->graph ? check_attributes(file->graph)
                           : import_refuse(reading.import, (struct import_place){file->name, 0},
                                           "it has no graph");

    const char *cause = strstr(reading.complaint, ": ");

    reading.complaint[strcspn(reading.complaint, "\n")] = '\0';
    return import_refuse(reading.import, here(), "this is not DOT: %s",
                         cause ? cause + strlen(": ") : reading.complaint);
}

bool dot_open(struct dot_file *file, struct import *import, const struct import_input *input)
{
    char *text = strdup(input->text);

    *file = (struct dot_file){.name = input->name};
    if (!text)
        return FAIL_NO_MEMORY(import->error);
    reading = (struct reading){
        .import = import, .file = file, .text_bytes = input->length, .piece = text, .rest = text};

    bool ok = dot_screen(import, text, input->name) && read_graphs(file);

    reading = (struct reading){0};
    free(text);
    return ok;
}

void dot_close(struct dot_file *file)
{
    if (file->graph)
        (void)agclose(file->graph);
    for (size_t kind = 0; kind < COUNT_OF(file->lines); kind++)
        free(file->lines[kind].items);
}

struct import_place dot_place(const struct dot_file *file, void *object)
{
    const struct dot_lines *lines = &file->lines[RTE_MIN((int)AGTYPE(object), AGOUTEDGE)];
    uint32_t index = AGSEQ(object);

    return (struct import_place){file->name, index < lines->room ? lines->items[index] : 0};
}
