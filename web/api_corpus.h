/* The routes that take programs in and give them out. */
#ifndef WEB_API_CORPUS_H
#define WEB_API_CORPUS_H

#include "web/api_call.h"

/* This route alone takes so large a body, and only with the token. */
#define API_IMPORT_PATH "/api/v1/corpus/import"
#define API_MAX_IMPORT_BYTES (384 << 20)

api_handler api_import_corpus, api_export_corpus;

#endif
