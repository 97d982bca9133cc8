/* What the server and the command line must know of the routes for a corpus's programs. */
#ifndef WEB_API_CORPUS_H
#define WEB_API_CORPUS_H

/* This route alone takes so large a body, and only from an operator. */
#define API_IMPORT_PATH "/api/v1/corpus/import"
#define API_MAX_IMPORT_BYTES (384 << 20)

#endif
