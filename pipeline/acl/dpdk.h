/* Searches long access lists with rte_acl. It needs the EAL, so only a live switch links it. */
#pragma once

#include "pipeline/acl/classifier.h"

const struct acl_engine *acl_dpdk_engine(void);
