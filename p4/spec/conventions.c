/* Names to which PSA, PNA and p4/sluice.p4 give a meaning. */
#include "p4/spec/reader.h"

#define DROP_PREFIX SLUICE_PREFIX "drop_"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char *const readings[P4_READINGS] = {
    [P4_READ_PACKET_BYTES] = "sluice_packet_bytes",
    [P4_READ_TIME_NS] = "sluice_time_ns",
    [P4_READ_PACKET_PRIORITY] = "sluice_packet_priority",
    [P4_READ_QUEUE_BYTES] = "sluice_queue_bytes",
    [P4_READ_PORT_UTILIZATION] = "sluice_port_utilization",
    [P4_READ_PORT_TX_BYTES] = "sluice_port_tx_bytes",
    [P4_READ_PORT_SPEED_MBPS] = "sluice_port_speed_mbps",
};

static const struct {
    const char *name;
    enum p4_role role;
} roles[] = {
    {"psa_ingress_output_metadata_class_of_service", P4_ROLE_CLASS},
    {"psa_ingress_input_metadata_ingress_timestamp", P4_ROLE_TIMESTAMP},
    {"psa_ingress_input_metadata_packet_path", P4_ROLE_PACKET_PATH},
    {"psa_ingress_parser_input_metadata_packet_path", P4_ROLE_PARSER_PACKET_PATH},
    {"psa_ingress_parser_input_metadata_ingress_port", P4_ROLE_PARSER_PORT},
    {"psa_ingress_output_metadata_resubmit", P4_ROLE_RESUBMIT},
    {"psa_ingress_output_metadata_clone", P4_ROLE_CLONE},
    {"psa_ingress_output_metadata_clone_session_id", P4_ROLE_CLONE_SESSION},
    {"psa_ingress_output_metadata_multicast_group", P4_ROLE_MULTICAST_GROUP},
    {"pna_main_output_metadata_class_of_service", P4_ROLE_CLASS},
    {"pna_main_input_metadata_class_of_service", P4_ROLE_INPUT_CLASS},
    {"pna_main_input_metadata_timestamp", P4_ROLE_TIMESTAMP},
    {"pna_main_parser_input_metadata_input_port", P4_ROLE_PARSER_PORT},
    {"pna_pre_input_metadata_input_port", P4_ROLE_PRE_PORT},
};

static bool check_sluice_name(struct spec_reader *reader, uint32_t line, const char *name)
{
    if (spec_has_prefix(name, DROP_PREFIX)) {
        const char *reason = name + strlen(DROP_PREFIX);

        return (*reason && !reason[strspn(reason, NAME_LETTERS)]) ||
               REFUSE(reader, line, "%s: a reason's name has letters, digits and underscores",
                      name);
    }
    return SPEC_FIND(readings, P4_READINGS, name) != P4_NONE ||
           REFUSE(reader, line,
                  "%s is not in sluice.p4, for which names that begin with " SLUICE_PREFIX
                  " are reserved",
                  name);
}

bool spec_declare_sluice_register(struct spec_reader *reader, const struct spec_line *line)
{
    reader->spec->includes_sluice = true;
    return check_sluice_name(reader, line->number, line->words[1]);
}

static bool drop_as(struct spec_reader *reader, const char *reason,
                    struct p4_instruction *instruction)
{
    struct p4_spec *spec = reader->spec;

    instruction->opcode = P4_DROP_AS;
    instruction->object = SPEC_FIND(spec->drop_names, spec->drop_name_count, reason);
    if (instruction->object != P4_NONE)
        return true;
    if (spec->drop_name_count == P4_MAX_OBJECTS)
        return REFUSE(reader, instruction->line, "one reason too many: the most is %u",
                      P4_MAX_OBJECTS);
    instruction->object = spec->drop_name_count++;
    spec->drop_names[instruction->object] = spec_keep_name(reader, reason);
    return spec->drop_names[instruction->object];
}

bool spec_use_sluice_register(struct spec_reader *reader, const char *name,
                              struct p4_instruction *instruction)
{
    reader->spec->includes_sluice = true;
    if (!check_sluice_name(reader, instruction->line, name))
        return false;
    if (spec_has_prefix(name, DROP_PREFIX))
        return instruction->opcode == P4_REGWR
                   ? drop_as(reader, name + strlen(DROP_PREFIX), instruction)
                   : REFUSE(reader, instruction->line, "%s can only be written", name);
    if (instruction->opcode != P4_REGRD)
        return REFUSE(reader, instruction->line, "%s can only be read", name);
    instruction->opcode = P4_READ_SWITCH;
    instruction->object = SPEC_FIND(readings, P4_READINGS, name);
    return true;
}

static void note_instruction(struct p4_spec *spec, const struct p4_instruction *instruction)
{
    switch (instruction->opcode) {
    case P4_REGRD:
        spec->registers[instruction->object].is_read = true;
        break;
    case P4_REGWR:
        spec->registers[instruction->object].is_written = spec->keeps_state = true;
        break;
    case P4_REGADD:
        spec->registers[instruction->object].is_added_to = spec->keeps_state = true;
        break;
    case P4_METER:
    case P4_LEARN:
    case P4_REARM:
    case P4_FORGET:
        spec->keeps_state = true;
        break;
    case P4_READ_SWITCH:
        spec->reads_switch |= instruction->object >= P4_READ_QUEUE_BYTES;
        break;
    case P4_ENTRYID:
        spec->uses_entry_ids = true;
        break;
    case P4_MIRROR:
        spec->mirrors = true;
        break;
    case P4_RECIRCULATE:
        spec->recirculates = true;
        break;
    default:
        break;
    }
}

static void note_block(struct p4_spec *spec, const struct p4_block *block)
{
    for (uint32_t i = 0; i < block->count; i++)
        note_instruction(spec, &block->instructions[i]);
}

void spec_recognise_conventions(struct p4_spec *spec)
{
    const struct p4_struct *metadata = &spec->structs[spec->metadata];
    const char *port = metadata->fields[spec->apply.instructions[0].operands[0].field].name;

    spec->architecture = spec_has_prefix(port, "psa_")   ? P4_PSA
                         : spec_has_prefix(port, "pna_") ? P4_PNA
                                                         : P4_PLAIN;
    for (size_t i = 0; i < sizeof(roles) / sizeof(roles[0]); i++) {
        uint32_t field = SPEC_FIND(metadata->fields, metadata->field_count, roles[i].name);

        if (field != P4_NONE && metadata->fields[field].bytes <= 8)
            spec->roles[roles[i].role] = spec_metadata_operand(spec, field);
    }
    spec->mirrors = spec->roles[P4_ROLE_CLONE].kind != P4_ABSENT;
    spec->recirculates = spec->architecture == P4_PSA; /* by the port that it chooses */
    note_block(spec, &spec->apply);
    for (uint32_t i = 0; i < spec->action_count; i++)
        note_block(spec, &spec->actions[i].block);
}
