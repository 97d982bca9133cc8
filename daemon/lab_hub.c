#include "daemon/lab_state.h"

const struct lab_service lab_hub_service = { 0 };
