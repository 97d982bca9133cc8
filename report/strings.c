#include "report/report.h"

#include <string.h>

bool strings_contain(const struct strings *strings, const char *name)
{
	for (size_t i = 0; i < strings->count; i++)
		if (strcmp(strings->at[i], name) == 0)
			return true;
	return false;
}

void strings_adopt(struct strings *strings, char *text)
{
	if (strings_contain(strings, text))
		free(text);
	else
		PUSH(strings->at, strings->count, text);
}

void strings_free(struct strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->at[i]);
	free(strings->at);
	*strings = (struct strings){ 0 };
}

void strings_add_all(struct strings *to, const struct strings *from)
{
	for (size_t i = 0; i < from->count; i++)
		PUSH(to->at, to->count, xstrdup(from->at[i]));
}
