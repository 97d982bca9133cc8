/* What the server and the command line must know of the routes for bisections and tests. */
#ifndef WEB_API_INQUIRIES_H
#define WEB_API_INQUIRIES_H

/* For fnmatch(): the route whose body carries patches. */
#define API_TEST_PATTERN "/api/v1/bugs/*/test"
#define API_MAX_PATCH_BYTES (32 << 20)
/* They travel in base64. */
#define API_MAX_TEST_BYTES (48 << 20)

#endif
