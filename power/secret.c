#include "power/secret.h"

#include "base/file.h"

#include <ctype.h>
#include <string.h>

#define MAX_FILE_BYTES 16384
#define MAX_CA_BYTES (4 << 20)

bool secret_read_key(const struct conf_section *conf, const char *key, char **secret, struct error *err)
{
	const char *path = conf_text(conf, key);
	SCOPED(buf_free) struct buf file = { 0 };

	*secret = NULL;
	if (!path)
		return true;
	if (!file_read_text(path, MAX_FILE_BYTES, &file, err))
		return error_prefix(err, "%s", key);
	const char *start = buf_str(&file), *end = start + file.len;

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return error_set(err, ERROR_INPUT, "%s: %s is empty", key, path);
	for (const char *at = start; at < end; at++)
		if (iscntrl((unsigned char)*at))
			return error_set(err, ERROR_INPUT, "%s: %s holds %s", key, path,
					 *at == '\n' ? "more than one line" : "a control character");
	*secret = xstrndup(start, end - start);
	return true;
}

bool secret_read(const struct conf_section *conf, char **secret, struct error *err)
{
	return secret_read_key(conf, "power.password-file", secret, err);
}

bool secret_read_authorities(const struct conf_section *conf, const char *key, struct buf *pem, struct error *err)
{
	const char *path = conf_text(conf, key);

	if (!path)
		return true;
	if (!file_read_text(path, MAX_CA_BYTES, pem, err))
		return error_prefix(err, "%s", key);
	return strstr(buf_str(pem), "-----BEGIN ") ||
	       error_set(err, ERROR_INPUT, "%s: %s holds no certificate in PEM form", key, path);
}
