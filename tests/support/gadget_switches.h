/* A HID relay card and a YKUSH, for gadget_plug(). Both stall or refuse whatever their protocol does not allow. */
#ifndef TESTS_SUPPORT_GADGET_SWITCHES_H
#define TESTS_SUPPORT_GADGET_SWITCHES_H

#include "tests/support/gadget.h"

enum switch_fault {
	SWITCH_HEALTHY,
	SWITCH_STUCK,	 /* takes a command and does nothing */
	SWITCH_REFUSING, /* refuses a command to switch */
	SWITCH_GARBLING, /* cuts its state short, or gives another port's */
	SWITCH_MUTE,	 /* stays enumerated, and holds its answer back until the fault is lifted */
};

struct switch_state {
	char id[5];	       /* of a relay card */
	_Atomic unsigned mask; /* bit 0 is channel or port 1 */
	_Atomic unsigned commands;
	_Atomic enum switch_fault fault;
	int mute_fd; /* an eventfd from before the device was plugged in, signalled when it holds an answer back */
	_Atomic bool resumed;
};

/* Four channels, and three ports with the serial number YK21001. */
extern const struct gadget_model gadget_relay_card, gadget_ykush;

#endif
