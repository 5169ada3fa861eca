#include "tools/sim/gate/expectations.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/pointing.h"
#include "control/config/text.h"
#include "tools/sim/gate/evaluate.h"

#define MAX_LINE_BYTES (2 * MAX_EXPRESSION_BYTES) /* without its comment */
#define MAX_FILE_BYTES (UINT64_C(64) << 20)

struct expectation {
    struct expression expression;
    char *name;       /* NULL if it was given none */
    const char *file; /* NULL if it is from the command line */
    unsigned line;
    size_t indent; /* the characters before the expression, on its line */
};

static bool refuse(const struct expectation *expectation, struct error *error)
{
    const struct expression *expression = &expectation->expression;

    if (error->status != STATUS_BAD_INPUT)
        return false;

    size_t column =
        expectation->indent + text_characters(expression->text, expression->fault_at) + 1;

    if (expectation->file)
        error_prepend(error, "%s:%u:%zu: ", expectation->file, expectation->line, column);
    else
        error_prepend(error, "--expect, at character %zu: ", column);
    error_point_at(error, expression->text, expression->fault_at);
    return false;
}

/* The expression's own colons are in quotes, or in brackets with no blank after them. */
static char *find_name_end(char *line)
{
    const char *first_enclosure = line + strcspn(line, "[\"'");
    bool is_quoted = false;
    char *end = NULL;

    for (char *at = line; *at; at++) {
        is_quoted ^= *at == '"';
        if (*at == ':' && !is_quoted && (is_blank(at[1]) || (!end && at < first_enclosure)))
            end = at;
    }
    return end;
}

static bool add_line(struct expectations *expectations, char *line, const char *file,
                     unsigned number, struct error *error)
{
    if (expectations->count == MAX_EXPECTATIONS)
        return REFUSE(error, "there are more than %d expectations", MAX_EXPECTATIONS);

    struct expectation *items =
        reallocarray(expectations->items, expectations->count + 1, sizeof(*items));

    if (!items)
        return FAIL_NO_MEMORY(error);
    expectations->items = items;

    struct expectation *added = &items[expectations->count++];
    char *name_end = find_name_end(line);
    char *text = text_trim(name_end ? name_end + 1 : line);

    *added = (struct expectation){
        .file = file, .line = number, .indent = text_characters(line, (size_t)(text - line))};
    if (!expression_parse(&added->expression, text, error))
        return refuse(added, error);
    if (!name_end)
        return true;
    *name_end = '\0';
    line = text_trim(line);
    added->name = line[0] ? strdup(line) : NULL;
    return added->name || !line[0] || FAIL_NO_MEMORY(error);
}

bool expectations_add(struct expectations *expectations, const char *text, struct error *error)
{
    char *line = strdup(text);
    bool added = line ? text_check_printable(line, error) : FAIL_NO_MEMORY(error);

    if (!added)
        error_prepend(error, "--expect: ");
    added = added && add_line(expectations, line, NULL, 0, error);
    free(line);
    return added;
}

/* A comment starts a line or follows a blank, and # before a digit is as in "bug #12". */
static void cut_comment(char *line)
{
    char *first = line + strspn(line, BLANKS);
    bool is_quoted = false;

    for (char *at = first; *at; at++) {
        is_quoted ^= *at == '"';
        if ((*at == '#' || *at == ';') &&
            (at == first || (!is_quoted && is_blank(at[-1]) && !is_digit(at[1])))) {
            *at = '\0';
            return;
        }
    }
}

static bool check_line(const char *line, struct error *error)
{
    if (strlen(line) > (size_t)MAX_LINE_BYTES)
        return REFUSE(error, "the line is longer than %d bytes", MAX_LINE_BYTES);
    return text_check_printable(line, error);
}

static bool read_lines(struct expectations *expectations, char *rest, const char *name,
                       struct error *error)
{
    for (unsigned number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");

        /* Files that were joined with cat each bring their own. */
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        cut_comment(line);
        if (!check_line(line, error)) {
            error_prepend(error, "%s:%u: ", name, number);
            return false;
        }
        if (line[strspn(line, BLANKS)] && !add_line(expectations, line, name, number, error))
            return false;
    }
    return true;
}

bool expectations_read(struct expectations *expectations, const char *path, struct error *error)
{
    const char *name = text_file_name(path);
    size_t earlier = expectations->count;
    struct text text;
    bool is_read = text_load(path, MAX_FILE_BYTES, &text, error) &&
                   read_lines(expectations, text.bytes, name, error);

    free(text.bytes);
    return is_read &&
           (expectations->count > earlier || REFUSE(error, "%s holds no expectations", name));
}

bool expectations_bind(struct expectations *expectations, const struct report_shape *shape,
                       struct error *error)
{
    for (size_t index = 0; index < expectations->count; index++)
        if (!expression_bind(&expectations->items[index].expression, shape, error))
            return refuse(&expectations->items[index], error);
    return true;
}

static bool judge(struct expectation *expectation, json_t *report, struct verdict *verdict,
                  struct error *error)
{
    struct expression *expression = &expectation->expression;
    bool holds;
    size_t bytes;

    if (!expression_evaluate(expression, report, &holds, error))
        return false;
    *verdict = (struct verdict){
        .outcome = holds ? OUTCOME_PASSED : OUTCOME_FAILED,
        .kind = "expectations",
        .name = expectation->name ? expectation->name : expression->text,
        .expression = expectation->name ? expression->text : NULL,
        .file = expectation->file,
        .line = expectation->line,
    };
    if (holds)
        return true;

    FILE *out = open_memstream(&verdict->detail, &bytes);

    if (out)
        expression_explain(expression, out);
    return (out && fclose(out) == 0) || FAIL_NO_MEMORY(error);
}

bool expectations_judge(struct expectations *expectations, json_t *report,
                        const struct report_shape *shape, struct verdict *verdicts,
                        struct error *error)
{
    json_t *whole = json_copy(report);
    json_t *drops = json_copy(json_object_get(shape->example, "drops"));
    bool judged = whole && drops &&
                  json_object_update(drops, json_object_get(report, "drops")) == 0 &&
                  json_object_set(whole, "drops", drops) == 0;

    if (!judged)
        FAIL_NO_MEMORY(error);
    for (size_t index = 0; judged && index < expectations->count; index++) {
        judged = judge(&expectations->items[index], whole, &verdicts[index], error);
        expression_clear_values(&expectations->items[index].expression);
    }
    json_decref(drops);
    json_decref(whole);
    return judged;
}

bool expectations_mention(const struct expectations *expectations, const char *text)
{
    for (size_t index = 0; index < expectations->count; index++)
        if (strstr(expectations->items[index].expression.text, text))
            return true;
    return false;
}

void expectations_free(struct expectations *expectations)
{
    for (size_t index = 0; index < expectations->count; index++) {
        expression_free(&expectations->items[index].expression);
        free(expectations->items[index].name);
    }
    free(expectations->items);
    *expectations = (struct expectations){0};
}
