#include "test/control/config/fixture.h"

#include <stdlib.h>

static struct config *config;
static struct switch_params *params;
static char *written_text;
static char warning_text[1 << 16];
static struct error error;

__attribute__((destructor)) static void forget(void)
{
    config_free(config);
    switch_params_free(params);
    free(written_text);
    config = NULL;
    params = NULL;
    written_text = NULL;
}

static struct config *parse(const char *bytes, size_t length)
{
    return config_parse(bytes, length, "t.ini", "/etc/lab", &error);
}

static bool load(const char *bytes, size_t length)
{
    struct config *fresh = parse(bytes, length);

    forget();
    config = fresh;
    return config;
}

static void keep_warning(void *context, const char *message)
{
    size_t length = strlen(warning_text);

    (void)context;
    snprintf(warning_text + length, sizeof(warning_text) - length, "%s\n", message);
}

static bool compile(void)
{
    warning_text[0] = '\0';
    switch_params_free(params);
    params = config_compile(config, NULL, &(struct warning_sink){keep_warning, NULL}, &error);
    return params;
}

static void require(bool ok)
{
    if (!ok)
        unit_abandon(error.message, __FILE__, __LINE__);
}

struct config *loaded(const char *text)
{
    require(load(text, strlen(text)));
    return config;
}

const struct switch_params *recompiled(void)
{
    require(compile());
    return params;
}

const struct switch_params *compiled(const char *text)
{
    loaded(text);
    return recompiled();
}

void set(const char *setting)
{
    require(config_set(config, setting, "/home/user", &error));
}

void unset(const char *words)
{
    require(config_unset(config, words, &error));
}

const char *written(void)
{
    size_t length;

    free(written_text);
    written_text = NULL;

    FILE *out = open_memstream(&written_text, &length);

    REQUIRE(out);
    require(config_write(config, out, &error));
    REQUIRE(fclose(out) == 0);
    return written_text;
}

static const char *outcome(bool ok)
{
    if (ok)
        return "accepted";
    CHECK_EQUAL(error.status, STATUS_BAD_INPUT);
    return error.message;
}

const char *refusal_of_bytes(const char *bytes, size_t length)
{
    return outcome(load(bytes, length) && compile());
}

const char *refusal(const char *text)
{
    return refusal_of_bytes(text, strlen(text));
}

const char *refusal_of_set(const char *text, const char *setting)
{
    return outcome(config_set(loaded(text), setting, "/home/user", &error) && compile());
}

const char *refusal_of_unset(const char *text, const char *words)
{
    return outcome(config_unset(loaded(text), words, &error) && compile());
}

const char *warnings(void)
{
    return warning_text;
}

static bool same_bytes(const void *a, const void *b, size_t length)
{
    return length == 0 || memcmp(a, b, length) == 0;
}

bool same_params(const struct switch_params *a, const struct switch_params *b)
{
    bool same = same_bytes(&a->global, &b->global, sizeof(a->global));

#define X(type, array, count) \
    same = same && a->count == b->count && same_bytes(a->array, b->array, a->count * sizeof(type));
    SWITCH_PARAMS_ARRAYS(X)
#undef X
    return same;
}

bool now_means(const char *expected)
{
    recompiled();

    struct config *other = parse(expected, strlen(expected));
    struct switch_params *other_params = other ? config_compile(other, NULL, NULL, &error) : NULL;
    bool same = other_params && same_params(params, other_params);

    require(other_params);
    config_free(other);
    switch_params_free(other_params);
    return same;
}

bool means(const char *text, const char *expected)
{
    loaded(text);
    return now_means(expected);
}
