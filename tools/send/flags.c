#include "tools/send/flags.h"

#include <stdlib.h>

enum {
    OPTION_WORD = 1, /* getopt's name for an argument that is no option */
    OPTION_NO_VALUE = ':',
    OPTION_HELP = 'h',
    OPTION_FIRST_KEY = 2 * FIRST_OWN_FLAG,
};

bool flags_blame(const char *name, const char *value, struct error *error)
{
    error_prepend(error, "%s '%.200s': ", name, value);
    return false;
}

static bool take_device(const struct flags *flags, const char *word, struct error *error)
{
    static const struct key key = {"device", &type_device, .size = sizeof(struct device_params)};
    struct device_params *device = flags->device;

    if (device->kind != DEVICE_NONE)
        return REFUSE(error, "unexpected '%.200s' after the device; %s", word, flags->hint);
    if (!key_parse(&key, word, device, error))
        return flags_blame("the device", word, error);
    if (!device_kind_has_peer(device->kind))
        return REFUSE(error, "%s has no far end to answer it", device_prefix(device->kind));
    return true;
}

static bool take_key(const struct flags *flags, const struct key *key, const char *value,
                     struct error *error)
{
    if (key_parse(key, value, flags->options, error))
        return true;
    error_prepend(error, "--%s '%.200s': ", key->name, value);
    return false;
}

static bool take_option(const struct flags *flags, int option, const char *value,
                        struct error *error)
{
    if (option >= OPTION_FIRST_KEY)
        return take_key(flags, &flags->keys[option - OPTION_FIRST_KEY], value, error);
    if (option >= FIRST_OWN_FLAG)
        return flags->take_other(flags->options, option, value, error);
    if (option == OPTION_WORD)
        return take_device(flags, value, error);
    if (option == OPTION_NO_VALUE)
        return REFUSE(error, "%s needs a value", value);
    if (option != OPTION_HELP)
        return REFUSE(error, "unknown option '%.200s'", value);
    *flags->wants_help = true;
    return true;
}

/* The caller frees it. */
static struct option *list_options(const struct flags *flags)
{
    size_t count = 0;

    while (flags->others[count].name)
        count++;

    struct option *all = calloc(count + flags->key_count + 2, sizeof(*all));

    if (!all)
        return NULL;
    memcpy(all, flags->others, count * sizeof(*all));
    all[count++] = (struct option){"help", no_argument, NULL, OPTION_HELP};
    for (size_t index = 0; index < flags->key_count; index++)
        all[count++] = (struct option){flags->keys[index].name, required_argument, NULL,
                                       OPTION_FIRST_KEY + (int)index};
    return all;
}

bool flags_parse(const struct flags *flags, int argc, char **argv, struct error *error)
{
    struct option *all = list_options(flags);
    bool is_sound = all || FAIL_NO_MEMORY(error);

    for (int at = optind, option;
         is_sound && (option = getopt_long(argc, argv, "-:h", all, NULL)) != -1; at = optind)
        is_sound = take_option(flags, option, optarg ? optarg : argv[at], error);
    free(all);
    for (; is_sound && optind < argc; optind++)
        is_sound = take_device(flags, argv[optind], error);
    return is_sound && (*flags->wants_help || flags->device->kind != DEVICE_NONE ||
                        REFUSE(error, "the device is missing, as in packet:veth1"));
}
