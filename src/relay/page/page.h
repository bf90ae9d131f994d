/* page.h: serves the browser member at PREFIX/, and its files at PREFIX/assets/NAME. */
#pragma once
#include "relay/server.h"

void page_add_routes(struct server *server);
