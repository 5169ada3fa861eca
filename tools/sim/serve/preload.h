/* What `swctl ib exec` tells Sluice's own preload, through the environment. */
#pragma once

#define PRELOAD_FILE "sluice-umad.so"
#define FOLDER_VARIABLE "SLUICE_IB_FOLDER"
#define RATE_VARIABLE "SLUICE_IB_RATE"
