find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
