/* Which reports a boot is set up to go on after. Its kernel panics on the others, where it can be told to. */
#ifndef BOARD_AGENTS_SURVIVAL_H
#define BOARD_AGENTS_SURVIVAL_H

enum survival {
	SURVIVE_NOTHING,
	SURVIVE_HARMLESS, /* see struct crash */
	SURVIVE_ALL,	  /* whatever the kernel can, even an oops: for answers that are checked later */
};

#endif
