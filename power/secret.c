#include "power/secret.h"

#include "base/file.h"

#include <ctype.h>

#define MAX_FILE_BYTES 16384

bool secret_read(const struct conf_section *conf, char **secret, struct error *err)
{
	const char *path = conf_text(conf, "power.password-file");
	SCOPED(buf_free) struct buf file = { 0 };

	*secret = NULL;
	if (!path)
		return true;
	if (!file_read_text(path, MAX_FILE_BYTES, &file, err))
		return error_prefix(err, "power.password-file");
	const char *start = buf_str(&file), *end = start + file.len;

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return error_set(err, ERROR_INPUT, "power.password-file: %s is empty", path);
	for (const char *at = start; at < end; at++)
		if (iscntrl((unsigned char)*at))
			return error_set(err, ERROR_INPUT, "power.password-file: %s holds %s", path,
					 *at == '\n' ? "more than one line" : "a control character");
	*secret = xstrndup(start, end - start);
	return true;
}
