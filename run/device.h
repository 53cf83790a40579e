/* What sessions ask of a device besides `verify` and `bench`. */
#pragma once

#include "run/device_trace.h"
