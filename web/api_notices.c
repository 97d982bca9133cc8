#include "web/api_call.h"

const struct api_route api_notice_routes[] = { { 0 } };
