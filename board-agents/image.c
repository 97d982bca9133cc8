#include "board-agents/image.h"

#include <string.h>

char *image_module_name(const char *path)
{
	char *name = xstrndup(basename(path), strcspn(basename(path), "."));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}
