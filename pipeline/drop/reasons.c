#include "pipeline/drop/reasons.h"

#include "pipeline/drop/notices.h"

const struct drop_reason_info *drop_reason_info(enum drop_reason reason)
{
    static const struct drop_reason_info table[DROP_REASON_COUNT] = {
#define X(identifier, name, group, wjh_id, severity, description, advice) \
    [DROP_##identifier] = {name,   description,        advice,            \
                           wjh_id, DROP_GROUP_##group, DROP_SEVERITY_##severity},
        DROP_REASONS(X)
#undef X
    };

    return &table[reason];
}

const char *drop_record_name(const struct drop_record *record)
{
    return record->own_name ? record->own_name : drop_reason_info(record->reason)->name;
}

const char *drop_group_name(enum drop_group group)
{
    static const char *const names[] = {
        [DROP_GROUP_L1] = "l1",
        [DROP_GROUP_L2] = "l2",
        [DROP_GROUP_L3] = "l3",
        [DROP_GROUP_BUFFER] = "buffer",
        [DROP_GROUP_ACL] = "acl",
        [DROP_GROUP_HOST] = "host",
        [DROP_GROUP_INFINIBAND] = "infiniband",
        [DROP_GROUP_P4] = "p4",
    };

    return names[group];
}

const char *drop_severity_name(enum drop_severity severity)
{
    static const char *const names[] = {
        [DROP_SEVERITY_NOTICE] = "notice",
        [DROP_SEVERITY_WARNING] = "warning",
        [DROP_SEVERITY_ERROR] = "error",
    };

    return names[severity];
}

const struct drop_reason_info *notice_info(enum notice_kind kind)
{
    static const struct drop_reason_info table[NOTICE_KIND_COUNT] = {
#define X(identifier, name, group, wjh_id, severity, description, advice) \
    {name, description, advice, wjh_id, DROP_GROUP_##group, DROP_SEVERITY_##severity},
        NOTICES(X)
#undef X
    };

    return &table[kind];
}

const char *refuser_name(enum refuser refuser)
{
    static const char *const names[] = {
        [REFUSED_BY_NONE] = "none",
        [REFUSED_BY_QUEUE] = "queue",
        [REFUSED_BY_EGRESS_PORT] = "egress-port",
        [REFUSED_BY_EGRESS_POOL] = "egress-pool",
        [REFUSED_BY_GROUP] = "priority-group",
        [REFUSED_BY_INGRESS_PORT] = "ingress-port",
        [REFUSED_BY_INGRESS_POOL] = "ingress-pool",
        [REFUSED_BY_HEADROOM] = "headroom",
        [REFUSED_BY_WRED] = "wred",
        [REFUSED_BY_LANE] = "vl-buffer",
    };

    return names[refuser];
}
