// What tileDNN adds to oneDNN's C API. Guard its use with `#ifdef TILEDNN`.
#pragma once

#include "oneapi/dnnl/dnnl_config.h"

#ifdef __cplusplus
extern "C" {
#endif

// Why this thread's last failed call failed, or "" if none has. Never null. The text is valid
// until the thread's next call into the library.
DNNL_API const char* dnnl_tilednn_last_error(void);

#ifdef __cplusplus
}
#endif
