#include "web/api_call.h"

const struct api_route api_inquiry_routes[] = { { 0 } };
