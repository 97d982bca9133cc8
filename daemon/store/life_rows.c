#include "daemon/store/sql.h"

const char life_tables[] = "";
