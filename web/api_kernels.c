#include "web/api_call.h"

const struct api_route api_kernel_routes[] = { { 0 } };
