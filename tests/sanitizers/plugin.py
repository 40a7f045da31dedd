"""Python runs with the sanitizer preloaded and leaks ignored. The programs that it starts need neither."""
import os

del os.environ["LD_PRELOAD"]
os.environ["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"].replace("detect_leaks=0", "detect_leaks=1")
