/* Reads a console log from a file, as it was saved: plain or gzip, in UTF-8 or UTF-16. */
#ifndef REPORT_SAVED_H
#define REPORT_SAVED_H

#include "base/error.h"
#include "report/report.h"

/*
 * Calls found() for each crash, in log order, and frees the crash afterwards. "-" is standard input.
 * If the file is damaged, the crashes before the damage are passed on before the error is returned.
 */
MUST_CHECK bool report_read_saved(const char *path, void (*found)(void *context, struct crash *crash), void *context,
				  struct error *err);

#endif
