"""Sizes past which input is refused. Each is well above what real evaluations bring."""

MOST_STORED_IN_FULL = 200_000  # samples; more are accepted, and a report keeps less of each

MAX_IMAGE_PIXELS = 250_000_000  # decoded whole
MAX_SCENE_PIXELS = 10_000_000_000  # read window by window, with --tile
MAX_FILE_BYTES = 4 * 1024**3  # annotations, predictions, tables
MAX_SMALL_FILE_BYTES = 64 * 1024**2  # YAML, TOML and one image's labels
MAX_TABLE_CELLS = 1_000_000_000  # Parquet, which can pack any number into a small file
MAX_SHEET_CELLS = 50_000_000  # a worksheet, up to its last filled row and column
MAX_VIDEO_FRAMES = 1_000_000
MAX_NESTING = 64
MAX_CLASSES = 50_000
MAX_REPORT_BYTES = 1024**3
MAX_UNPACKED_REPORT_BYTES = 2 * 1024**3
