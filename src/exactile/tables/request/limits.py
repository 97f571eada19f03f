"""The largest inputs that are read."""

MAX_LINE_BYTES = 16 << 20
MAX_COLUMNS = 20_000
MAX_GROUPS = 10_000_000
MAX_WHOLE_FILE_BYTES = 512 << 20  # of a format that can't be read in batches
MAX_SHEET_CELLS = 20_000_000
MAX_REPEATED_TEXT_BYTES = 256 << 20  # that a workbook's shared and repeated cells stand for
MAX_FILES = 1_000_000  # in a folder, a glob or an archive
MAX_SAMPLES = 100_000_000  # that the counts in a benchmark report stand for
