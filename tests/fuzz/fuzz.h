/*
 * What the fuzz targets share. A target may define a function of the library, such as console_read(), to stand in for
 * a device. In every target, opening a socket or starting a program is a finding, and no path exists for access().
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/buf.h"
#include "base/conf.h"
#include "base/reader.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

__attribute__((noreturn)) void fuzz_fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define fuzz_fail(...) fuzz_fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define require(condition) ((condition) ? (void)0 : fuzz_fail("%s", #condition))
#define require_ok(result, err) ((result) ? (void)0 : fuzz_fail("%s: %s", #result, (err)->text))
/* Yields whether the call worked. If it did not, it must have left a text in err. */
#define explained(result, err) \
	((err)->text[0] = '\0', \
	 (result) ? true : ((err)->text[0] ? false : (fuzz_fail("no error: %s", #result), false)))
#define require_same(left, right) fuzz_same_at(__FILE__, __LINE__, left, right)
void fuzz_same_at(const char *file, int line, const char *left, const char *right);

bool fuzz_equal(const struct buf *left, const struct buf *right);
/* Whether text is UTF-8 without control characters, apart from newlines and tabs with keep_lines. NULL is. */
bool fuzz_is_printable(const char *text, bool keep_lines);

/* A copy that the caller frees. */
struct buf fuzz_buf(const void *data, size_t len);
/* A copy of what is left up to the next line "%%", which it passes. The caller frees it. */
struct buf fuzz_next_part(struct reader *in);
/* The path of a file in memory with these bytes. The next call replaces them. */
const char *fuzz_file(const void *data, size_t len);
/*
 * A non-blocking socket of that type, which the caller closes. Its peer has sent the first parts of the input, and
 * with hang_up has then ended its stream. It takes what is written until the next call.
 */
int fuzz_peer(struct reader *in, int type, bool hang_up);
/* A section that lasts for good, with pairs of keys and values, then NULL. */
struct conf_section *fuzz_section(const struct conf_key *keys, const char *const *settings);

#endif
