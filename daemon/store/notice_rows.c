#include "daemon/store/sql.h"

const char notice_tables[] = "";
