// Names the implementation, where oneDNN puts a commit hash.
#pragma once

#define DNNL_VERSION_HASH "tileDNN"
