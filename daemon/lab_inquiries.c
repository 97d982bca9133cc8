#include "daemon/lab_state.h"

const struct lab_service lab_inquiries_service = { 0 };
