/* An object's DWARF: from a place in its code to source lines. One thread uses it at a time. */
#ifndef REPORT_DEBUG_INFO_H
#define REPORT_DEBUG_INFO_H

#include "report/object.h"
#include "report/symbolizer.h"

#define DEBUG_MAX_FRAMES 32

/* Where a kernel was compiled. Paths below either folder are given relative to it. */
struct build_folders {
	char *source, *objects;
};

struct debug_info;

/* Both arguments must outlive the result. */
MUST_CHECK struct debug_info *debug_info_open(const struct object *object, const struct build_folders *folders,
					      struct error *err);
void debug_info_close(struct debug_info *info);

/* Fills in the folders, which the caller frees, from vmlinux. They stay NULL if it does not tell. */
void debug_info_find_folders(struct debug_info *info, struct build_folders *folders);

/* Fills frames, innermost first, and returns their number. The strings last until the next call. */
size_t debug_info_locate(struct debug_info *info, struct place place, struct source_frame frames[DEBUG_MAX_FRAMES]);

#endif
