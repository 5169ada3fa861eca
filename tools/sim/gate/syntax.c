/* Parses an expectation by recursive descent. docs/ci.md has the language. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "tools/sim/gate/expression.h"

#define MAX_NESTING 64
#define WORD_CHARACTERS LETTERS DIGITS "_"
#define NUMBER_TEXT_BYTES 64

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARE,
    LEVEL_ADD,
    LEVEL_MULTIPLY,
    LEVEL_OPERAND,
};

struct spelling {
    const char *text;
    enum operation operation;
    enum level level;
};

/* Longer spellings come before those that they start with. */
static const struct spelling operators[] = {
    {"or", OPERATION_OR, LEVEL_OR},
    {"||", OPERATION_OR, LEVEL_OR},
    {"and", OPERATION_AND, LEVEL_AND},
    {"&&", OPERATION_AND, LEVEL_AND},
    {"==", OPERATION_EQUAL, LEVEL_COMPARE},
    {"!=", OPERATION_UNEQUAL, LEVEL_COMPARE},
    {"<=", OPERATION_AT_MOST, LEVEL_COMPARE},
    {">=", OPERATION_AT_LEAST, LEVEL_COMPARE},
    {"<", OPERATION_LESS, LEVEL_COMPARE},
    {">", OPERATION_MORE, LEVEL_COMPARE},
    {"+", OPERATION_ADD, LEVEL_ADD},
    {"-", OPERATION_SUBTRACT, LEVEL_ADD},
    {"*", OPERATION_MULTIPLY, LEVEL_MULTIPLY},
    {"/", OPERATION_DIVIDE, LEVEL_MULTIPLY},
};

static const struct {
    const char *name;
    enum operation operation;
} functions[] = {
    {"sum", OPERATION_SUM},   {"min", OPERATION_MIN},     {"max", OPERATION_MAX},
    {"mean", OPERATION_MEAN}, {"count", OPERATION_COUNT}, {"abs", OPERATION_ABS},
    {"any", OPERATION_ANY},   {"all", OPERATION_ALL},     {"settled", OPERATION_SETTLED},
};

struct parser {
    struct expression *expression;
    const char *text;
    size_t at;
    unsigned nesting;
    struct error *error;
};

#define REFUSE_AT(parser, place, ...) \
    FAIL_AT((parser)->expression, place, (parser)->error, __VA_ARGS__)

static struct node *parse_level(struct parser *parser, enum level level);

static bool is_among(char character, const char *characters)
{
    return character && strchr(characters, character);
}

static char peek(struct parser *parser)
{
    parser->at += strspn(parser->text + parser->at, BLANKS);
    return parser->text[parser->at];
}

static bool take(struct parser *parser, const char *token)
{
    size_t length = strlen(token);

    peek(parser);
    if (strncasecmp(parser->text + parser->at, token, length) != 0 ||
        (is_among(token[0], LETTERS) &&
         is_among(parser->text[parser->at + length], WORD_CHARACTERS ".")))
        return false;
    parser->at += length;
    return true;
}

static bool refuse_next(struct parser *parser, const char *wanted)
{
    char next = peek(parser);
    const char *rest = parser->text + parser->at;

    if (!next)
        return REFUSE_AT(parser, parser->at, "it ends where %s should come", wanted);
    if (next == '=')
        return REFUSE_AT(parser, parser->at,
                         "expected %s; the comparisons are ==, !=, <, <=, > and >=", wanted);
    if (next == ',' && is_digit(rest[1]))
        return REFUSE_AT(parser, parser->at,
                         "a comma in a number is ambiguous: write decimals with a point, and "
                         "thousands with no separator");
    return REFUSE_AT(parser, parser->at, "expected %s, not '%.*s'%s", wanted,
                     (int)strcspn(rest, BLANKS), rest,
                     isascii(next) ? "" : ", which is not plain ASCII");
}

/* It spans from `start` to where the parser stands. */
static struct node *add_node(struct parser *parser, enum operation operation, size_t start)
{
    struct expression *expression = parser->expression;
    struct node *node = calloc(1, sizeof(*node));
    size_t end = parser->at;

    if (!node) {
        FAIL_NO_MEMORY(parser->error);
        return NULL;
    }
    while (end > start && is_blank(parser->text[end - 1]))
        end--;
    *node = (struct node){.operation = operation,
                          .span = {start, end - start},
                          .operator_at = start,
                          .unit = NO_UNIT};
    *(expression->root ? &expression->root->next : &expression->first) = node;
    expression->root = node;
    return node;
}

static bool take_quoted(struct parser *parser, struct span *inside)
{
    const char *start = parser->text + parser->at;
    const char *end = strchr(start + 1, *start);

    if (!end)
        return REFUSE_AT(parser, parser->at, "this quote is not closed");
    *inside = (struct span){parser->at + 1, (size_t)(end - start - 1)};
    parser->at += inside->bytes + 2;
    return true;
}

/* A star is a wildcard where no factor follows it, and a dash is no minus if the path goes on. */
static size_t name_bytes(const char *name)
{
    size_t length = strspn(name, WORD_CHARACTERS);
    size_t with_dashes = strspn(name, WORD_CHARACTERS "-");

    if (name[0] == '*')
        return 1 + strspn(name + 1, WORD_CHARACTERS);
    if (length && is_among(name[with_dashes], ".["))
        return with_dashes;
    if (name[length] != '*')
        return length;

    char after = name[length + 1 + strspn(name + length + 1, BLANKS)];

    return length + (!after || is_among(after, ".[)=<>!"));
}

static bool add_name(struct parser *parser, struct step *step, struct span name)
{
    json_t *text = json_stringn(parser->text + name.at, name.bytes);

    if (json_array_append_new(step->names, text) != 0)
        return FAIL_NO_MEMORY(parser->error);
    step->is_many |= json_array_size(step->names) > 1 ||
                     (!step->is_quoted && strpbrk(json_string_value(text), "*?-"));
    return true;
}

static bool take_name(struct parser *parser, struct step *step, bool in_brackets)
{
    const char *rest = parser->text + parser->at;
    struct span name = {parser->at, in_brackets ? strcspn(rest, BLANKS ",]=") : name_bytes(rest)};

    if (is_quote(*rest)) {
        step->is_quoted = true;
        return take_quoted(parser, &name) && add_name(parser, step, name);
    }
    if (!name.bytes)
        return REFUSE_AT(parser, parser->at, "expected a name, a number or *");
    parser->at += name.bytes;
    return add_name(parser, step, name);
}

static bool take_brackets(struct parser *parser, struct step *step)
{
    peek(parser);

    const char *rest = parser->text + parser->at;
    size_t length = strspn(rest, WORD_CHARACTERS);

    if (length && rest[length + strspn(rest + length, BLANKS)] == '=') {
        step->field = strndup(rest, length);
        if (!step->field)
            return FAIL_NO_MEMORY(parser->error);
        step->is_many = true;
        parser->at += length;
        if (!take(parser, "=="))
            take(parser, "=");
    }
    do {
        peek(parser);
        if (!take_name(parser, step, true))
            return false;
    } while (take(parser, ","));
    return take(parser, "]") || refuse_next(parser, "]");
}

static bool take_step(struct parser *parser, struct node *path)
{
    struct step *steps = reallocarray(path->steps, path->step_count + 1, sizeof(*steps));

    if (!steps)
        return FAIL_NO_MEMORY(parser->error);
    path->steps = steps;

    struct step *step = &steps[path->step_count++];
    bool in_brackets = parser->text[parser->at] == '[';

    parser->at += path->step_count > 1;
    *step = (struct step){.span.at = parser->at, .names = json_array()};
    if (!(in_brackets ? take_brackets(parser, step) : take_name(parser, step, false)))
        return false;
    step->span.bytes = parser->at - step->span.at;
    path->span.bytes = parser->at - path->span.at;
    return true;
}

static struct node *parse_path(struct parser *parser)
{
    struct node *path = add_node(parser, OPERATION_PATH, parser->at);

    do {
        if (!path || !take_step(parser, path))
            return NULL;
    } while (is_among(parser->text[parser->at], ".["));
    return path;
}

static size_t unit_bytes(const char *text)
{
    size_t length = 0;

    while (is_among(text[length], LETTERS "%") || !isascii(text[length]))
        length++;
    return length + (length && strncmp(text + length, "/s", 2) == 0 &&
                             !is_among(text[length + 2], WORD_CHARACTERS)
                         ? 2
                         : 0);
}

static struct node *parse_number(struct parser *parser)
{
    size_t start = parser->at;
    char text[NUMBER_TEXT_BYTES];
    char *end;

    (void)strtold(parser->text + start, &end);
    parser->at = (size_t)(end - parser->text);

    size_t digits_end = parser->at;

    /* The unit may stand apart, as in "100 KB". */
    if (take(parser, "and") || take(parser, "or") || !unit_bytes(parser->text + parser->at))
        parser->at = digits_end;
    else
        parser->at += unit_bytes(parser->text + parser->at);

    struct node *node = add_node(parser, OPERATION_NUMBER, start);

    if (!node)
        return NULL;
    snprintf(text, sizeof(text), "%.*s", SPAN_TEXT(parser->expression, node->span));
    if (node->span.bytes < sizeof(text)
            ? quantity_parse(text, &node->number, &node->unit, parser->error)
            : REFUSE(parser->error, "it is too long"))
        return node;
    parser->expression->fault_at = start;
    error_prepend(parser->error, "'%s': ", text);
    return NULL;
}

static struct node *parse_text(struct parser *parser)
{
    size_t start = parser->at;
    struct span inside;
    struct node *node =
        take_quoted(parser, &inside) ? add_node(parser, OPERATION_TEXT, start) : NULL;

    if (!node)
        return NULL;
    node->text = strndup(parser->text + inside.at, inside.bytes);
    return node->text || FAIL_NO_MEMORY(parser->error) ? node : NULL;
}

static struct node *apply(struct parser *parser, enum operation operation, size_t start,
                          struct node *operand)
{
    struct node *node = operand ? add_node(parser, operation, start) : NULL;

    if (node)
        node->left = operand;
    return node;
}

static struct node *join(struct parser *parser, enum operation operation, size_t start,
                         struct node *left, struct node *right)
{
    struct node *node = right ? apply(parser, operation, start, left) : NULL;

    if (node)
        node->right = right;
    return node;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it. */

static struct node *parse_enclosed(struct parser *parser)
{
    struct node *node = parse_level(parser, LEVEL_OR);

    return node && (take(parser, ")") || refuse_next(parser, ")")) ? node : NULL;
}

static struct node *parse_arguments(struct parser *parser, enum operation operation, size_t start)
{
    struct node *first = parse_level(parser, LEVEL_OR);

    if (!first || operation != OPERATION_SETTLED || !take(parser, ","))
        return first && (take(parser, ")") || refuse_next(parser, ")"))
                   ? apply(parser, operation, start, first)
                   : NULL;
    return join(parser, operation, start, first, parse_enclosed(parser));
}

static struct node *parse_call(struct parser *parser, size_t length)
{
    size_t start = parser->at;
    char name[NUMBER_TEXT_BYTES];
    struct guess guess = {.typed = name};

    snprintf(name, sizeof(name), "%.*s", (int)length, parser->text + start);
    for (size_t index = 0; index < COUNT_OF(functions); index++) {
        if (take(parser, functions[index].name) && take(parser, "("))
            return parse_arguments(parser, functions[index].operation, start);
        guess_consider(&guess, functions[index].name);
    }
    REFUSE_AT(parser, start, "there is no function '%s'", name);
    guess_append(&guess, parser->error);
    error_append(parser->error,
                 "; there are sum, min, max, mean, count, abs, any, all and settled");
    return NULL;
}

static struct node *parse_operand(struct parser *parser)
{
    char next = peek(parser);
    size_t start = parser->at;
    const char *rest = parser->text + start;
    size_t length = strspn(rest, WORD_CHARACTERS);

    if (take(parser, "("))
        return parse_enclosed(parser);
    if (take(parser, "-"))
        return apply(parser, OPERATION_NEGATE, start, parse_level(parser, LEVEL_OPERAND));
    if (take(parser, "not") || take(parser, "!"))
        return apply(parser, OPERATION_NOT, start, parse_level(parser, LEVEL_COMPARE));
    if (take(parser, "true") || take(parser, "false")) {
        struct node *node = add_node(parser, OPERATION_TRUTH, start);

        if (node)
            node->number = tolower(next) == 't';
        return node;
    }
    if (is_digit(rest[next == '.']))
        return parse_number(parser);
    if (is_quote(next))
        return parse_text(parser);
    if (!length) {
        refuse_next(parser, "a field or a number");
        return NULL;
    }
    return rest[length + strspn(rest + length, BLANKS)] == '(' ? parse_call(parser, length)
                                                               : parse_path(parser);
}

static const struct spelling *take_operator(struct parser *parser, enum level level)
{
    for (size_t index = 0; index < COUNT_OF(operators); index++)
        if (operators[index].level == level && take(parser, operators[index].text))
            return &operators[index];
    return NULL;
}

static struct node *parse_level(struct parser *parser, enum level level)
{
    peek(parser);

    size_t start = parser->at;

    if (level == LEVEL_OPERAND) {
        struct node *operand =
            ++parser->nesting <= MAX_NESTING ||
                    REFUSE_AT(parser, start, "it is nested more than %d deep", MAX_NESTING)
                ? parse_operand(parser)
                : NULL;

        parser->nesting--;
        return operand;
    }

    struct node *node = parse_level(parser, level + 1);
    struct node *compared = NULL; /* a < b < c is a < b and b < c */

    for (const struct spelling *spelling; node && (spelling = take_operator(parser, level));) {
        size_t operator_at = parser->at - strlen(spelling->text);
        struct node *right = parse_level(parser, level + 1);
        struct node *joined =
            compared ? join(parser, spelling->operation, compared->span.at, compared, right)
                     : join(parser, spelling->operation, start, node, right);

        if (joined)
            joined->operator_at = operator_at;
        node = compared ? join(parser, OPERATION_AND, start, node, joined) : joined;
        compared = level == LEVEL_COMPARE ? right : NULL;
    }
    return node;
}

/* NOLINTEND(misc-no-recursion) */

bool expression_parse(struct expression *expression, const char *text, struct error *error)
{
    *expression = (struct expression){.text = strdup(text)};
    if (!expression->text)
        return FAIL_NO_MEMORY(error);
    if (strlen(text) > MAX_EXPRESSION_BYTES)
        return REFUSE(error, "it is longer than %d bytes", MAX_EXPRESSION_BYTES);
    if (!text_check_printable(text, error))
        return false;

    struct parser parser = {expression, expression->text, .error = error};

    return parse_level(&parser, LEVEL_OR) &&
           (!peek(&parser) || refuse_next(&parser, "an operator or the end"));
}
