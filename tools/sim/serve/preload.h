/* Sluice's own preload, which mends libumad2sim's. `swctl ib exec` sets its variables. */
#pragma once

#define PRELOAD_FILE "sluice-umad.so"
#define FOLDER_VARIABLE "SLUICE_IB_FOLDER"
#define RATE_VARIABLE "SLUICE_IB_RATE"

#define NEXT(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

/* Within the preload: puts back the end of a MAD that libumad2sim has just handed over. */
__attribute__((visibility("hidden"))) void restore_tail(void *mad, int bytes);
