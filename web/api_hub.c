#include "web/api_call.h"

const struct api_route api_hub_routes[] = { { 0 } };
