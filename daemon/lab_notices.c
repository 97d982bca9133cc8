#include "daemon/lab_state.h"

const struct lab_service lab_notices_service = { 0 };
