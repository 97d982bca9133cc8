#include "daemon/store/sql.h"

const char kernel_tables[] = "";
