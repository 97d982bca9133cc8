#include "daemon/store/sql.h"

const char queue_tables[] = "";
