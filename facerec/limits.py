"""The sizes past which input is refused. docs/data.md and docs/tables.md list them for users."""

MAX_IMAGE_PIXELS = 250_000_000  # a 200-megapixel phone photo passes
MAX_WORKING_PIXELS = 1024 * 1024  # of one image in the design matrix
MAX_IMAGES = 20_000_000  # in one file
MAX_ARRAY_BYTES = 16 * 2**30  # of a model, unpacked
MAX_UNPACKED_BYTES = 4 * 10**9  # of a gzipped IDX, .npz or .mat file, which is read into memory
MAX_VARIABLES, MAX_CELLS = 1000, 1_000_000  # in a file of arrays, and in one of its cell arrays
MAX_PIXEL_TABLE_BYTES = 2**29  # unpacked
MAX_TEXT_BYTES = 2**28  # of a list
MAX_LINES = 5_000_000  # of a list or a table of pixels
MAX_TABLE_BYTES = 200 * 2**20  # of a table of measurements
MAX_WORKBOOK_BYTES = 500 * 2**20  # of an xlsx file, unpacked
MAX_TABLE_CELLS, MAX_TABLE_COLUMNS = 10_000_000, 100_000
MAX_LABEL_LENGTH = 255
