/* Builds as text for a terminal. */
#ifndef CLI_KERNEL_PRINT_H
#define CLI_KERNEL_PRINT_H

#include <jansson.h>
#include <stdbool.h>

bool kernel_lacks_required_option(const json_t *build);
/* One that has ended. Its error is left to the caller. */
void kernel_print_job(const json_t *job);
void kernel_print_list(const json_t *kernels, bool all);

#endif
