/*
 * A lab for injected faults: a victim, a bystander that runs a trickle of programs throughout, and the
 * daemon's bug filing behind both. Main thread only.
 */
#ifndef TESTS_SUPPORT_FAULT_LAB_H
#define TESTS_SUPPORT_FAULT_LAB_H

#include "tests/support/agent_client.h"

#define LKDTM "/sys/kernel/debug/provoke-crash/DIRECT"
/* Board keys that get a verdict soon, yet leave a guest on a busy host its time. */
#define QUICK_VERDICTS "silence-timeout", "16s", "lockup-timeout", "20s", "quarantine.probe-interval", "2s"

/* cmocka's group setup and teardown. */
int fault_lab_setup(void **state);
int fault_lab_teardown(void **state);
/* The same setup, and a running emulated victim with those keys in *state. */
int fault_lab_setup_emulated(void **state, const char *const *keys);

/* Replaces the victim, and takes over board. */
struct client *fault_lab_start(struct conf_section *board, const struct image *image, bool blame_kernel);
/* NULL before the first start. */
struct client *fault_lab_victim(void);
void fault_lab_remove_victim(void);

/*
 * Waits for the victim's next incident, and then for a result from the bystander. The incident must
 * have that verdict, and be filed as that bug or, with NULL, as none.
 */
struct seen_incident fault_lab_await(enum verdict verdict, const char *bug);
/* Waits until both boards run programs. The bystander must never have stopped, and no other bug have been filed. */
void fault_lab_await_running(void);
/* The same after a fault that needs no mending, when the victim must have booted that many times. */
void fault_lab_await_recovery(uint64_t boots);

#endif
