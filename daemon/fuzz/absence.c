#include "daemon/fuzz/absence.h"

#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

const struct type *absence_name_of(const struct syscall *call)
{
	for (size_t i = 0; call->result && i < call->nargs; i++) {
		const struct type *type = call->args[i].type;

		if (type->kind != TYPE_PTR)
			continue;
		type = type->ptr.elem;
		return type->kind == TYPE_BUFFER && (type->buffer.nvalues || type->buffer.glob) ? type : NULL;
	}
	return NULL;
}

/* Each '#' of a name stands for a digit. */
static bool has_device(const struct glob_matches *devices, struct bytes name)
{
	SCOPED(buf_free) struct buf pattern = { 0 };

	for (size_t i = 0; i < name.len && name.data[i]; i++) {
		if (name.data[i] == '#')
			buf_puts(&pattern, "[0-9]");
		else
			buf_printf(&pattern, "\\%c", name.data[i]);
	}
	for (size_t i = 0; i < devices->npaths; i++)
		if (fnmatch(buf_str(&pattern), devices->paths[i], 0) == 0)
			return true;
	return false;
}

static bool names_only_devices(const struct type *name)
{
	for (size_t i = 0; i < name->buffer.nvalues; i++)
		if (name->buffer.values[i].len < strlen("/dev/") ||
		    memcmp(name->buffer.values[i].data, "/dev/", strlen("/dev/")) != 0)
			return false;
	return name->buffer.nvalues;
}

bool absence_needs_probe(const struct syscall *call, const struct glob_matches *devices)
{
	const struct type *name = absence_name_of(call);

	if (!name)
		return call->result && !call->ninputs;
	for (size_t i = 0; i < name->buffer.nvalues; i++)
		if (has_device(devices, name->buffer.values[i]))
			return false;
	return name->buffer.nvalues;
}

static bool has_only_constants(const struct syscall *call, size_t count)
{
	for (size_t i = 0; i < MIN(count, call->nargs); i++)
		if (call->args[i].type->kind != TYPE_CONST)
			return false;
	return true;
}

/* A relative name depends on the call's other arguments. */
static bool is_one_path(const struct type *name)
{
	const struct bytes *path = name->buffer.values;

	return name->buffer.nvalues == 1 && path->len && path->data[0] == '/' && !memchr(path->data, '#', path->len);
}

enum absence absence_judge(const struct syscall *call, int error, const struct glob_matches *devices)
{
	const struct type *name = absence_name_of(call);

	switch (error) {
	case ENOSYS:
		return ABSENCE_CERTAIN;
	case ENOENT:
		if (!name)
			return ABSENCE_NOT;
		return is_one_path(name) || (names_only_devices(name) && !devices->truncated) ? ABSENCE_CERTAIN
											      : ABSENCE_POSSIBLE;
	case EAFNOSUPPORT:
	case EPFNOSUPPORT:
		return has_only_constants(call, 1) ? ABSENCE_CERTAIN : ABSENCE_NOT;
	case EPROTONOSUPPORT:
	case ESOCKTNOSUPPORT:
	case ENODEV:
	case ENXIO:
	case EPERM:
	case EACCES:
		if (has_only_constants(call, call->nargs))
			return ABSENCE_CERTAIN;
		return name || has_only_constants(call, 1) ? ABSENCE_POSSIBLE : ABSENCE_NOT;
	default:
		return ABSENCE_NOT;
	}
}
