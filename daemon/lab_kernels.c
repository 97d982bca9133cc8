#include "daemon/lab_state.h"

const struct lab_service lab_kernels_service = { 0 };
