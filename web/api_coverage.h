/* The routes that check, shrink and describe a corpus. */
#ifndef WEB_API_COVERAGE_H
#define WEB_API_COVERAGE_H

#include "web/api_call.h"

api_handler api_get_corpora, api_audit_corpus, api_minimize_corpus, api_get_coverage, api_get_lcov;

#endif
