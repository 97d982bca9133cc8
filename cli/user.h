/* Who is typing a command. */
#ifndef CLI_USER_H
#define CLI_USER_H

/* Under sudo, the person and not the account that may read the token. The caller frees it. */
char *user_name(void);

#endif
