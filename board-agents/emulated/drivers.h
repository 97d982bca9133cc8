/* QEMU as a power driver, a console driver and a deploy method. Each takes the board's machine from its setup. */
#ifndef BOARD_AGENTS_EMULATED_DRIVERS_H
#define BOARD_AGENTS_EMULATED_DRIVERS_H

#include "board-agents/deploy/deploy.h"
#include "console/driver.h"
#include "power/driver.h"

extern const struct power_ops power_qemu_ops;
extern const struct console_ops console_qemu_ops;
extern const struct deploy_ops deploy_qemu_ops;

#endif
