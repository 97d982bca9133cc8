/* What the server must know of the routes that take one input. */
#ifndef WEB_API_PROGRAMS_H
#define WEB_API_PROGRAMS_H

#define API_PROGRAMS_PATTERN "/api/v1/programs/*"
/* Of the body, as JSON. */
#define API_MAX_PROGRAMS_BYTES (8 << 20)

#endif
