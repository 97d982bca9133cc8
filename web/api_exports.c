#include "web/api_call.h"

const struct api_route api_export_routes[] = { { 0 } };
