/* Whether a guest runs under KVM. /dev/kvm can open and still never boot one, so a trial boot decides. Any thread. */
#ifndef BOARD_AGENTS_EMULATED_KVM_H
#define BOARD_AGENTS_EMULATED_KVM_H

#include "board-agents/emulated/qemu.h"

/*
 * Sets launch->kvm. The first call that could use KVM boots launch's kernel on trial, unless the cache
 * has an answer from this boot of the host. Fails if KVM is demanded and unproved, or once stop_fd is readable.
 */
MUST_CHECK bool kvm_choose(enum qemu_accel wanted, struct qemu_launch *launch, int stop_fd, struct error *err);

#endif
