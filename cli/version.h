#ifndef CLI_VERSION_H
#define CLI_VERSION_H

/* debian/changelog has it too, and a test compares the two. */
#define CLI_VERSION "0.1.0"

#endif
