"""tilednn-bench: replays ONEDNN_VERBOSE logs on tileDNN and on stock oneDNN."""
