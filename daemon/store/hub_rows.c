#include "daemon/store/sql.h"

const char hub_tables[] = "";
