/* Where each pseudo-call may run, what it needs and what it leaves behind. calls.h explains the fields. */
#include "executor/calls.h"
#include "executor/runtime/pseudo.h"

const struct pseudo_rule pseudo_rules[PSEUDO_COUNT] = {
	[PSEUDO_syz_open_dev] = { .rule = { IN_PLACE, CALL_LISTED | CALL_SLEEPS, 0 } },
	[PSEUDO_syz_open_procfs] = { .rule = { IN_PLACE, CALL_LISTED | CALL_SLEEPS, 0 } },
	[PSEUDO_syz_open_pts] = { .rule = { IN_PLACE, CALL_LISTED | CALL_SLEEPS, 0 } },
};
